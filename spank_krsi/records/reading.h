/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's counts and events at one moment, over every generation of its policy. It needs no lock. */
#pragma once

#include "enforce/evidence.h"
#include "records/details.h"
#include "records/rules.h"

struct counts {
	int64_t denied, audited;
};

struct reading {
	LIST(struct generation) generations; /* from the first */
	folded_events events;		     /* oldest first */
	struct counts counts;		     /* never behind the events */
	struct counts routine, notable;	     /* the same, in two parts */
	int64_t detailed;		     /* how many of those the events stand for */
	struct details_totals details;	     /* of the events that krsid has taken */
	int64_t waiting_details, missing_details;
	uint64_t limit_hits[KRSI_SHARED_TABLES];
};

/* The result is in the pool. Fails if the kernel no longer has the job's binding, or it has no policy. */
bool reading_take(struct reading *reading, const struct job *job, const struct pinned *pinned);
/* The same, opening the job's build for the moment. */
bool reading_take_now(struct reading *reading, const struct job *job);
/* One generation's rules with their counts, from the kernel or else from the job's directory. */
bool read_generation(const struct job *job, const struct pinned *pinned, uint32_t slot, uint32_t number,
		     struct generation *generation);

/* How many checks no event stands for. */
int64_t reading_undetailed(const struct reading *reading);
/* The last change, or NULL. */
const json_t *reading_last_change(const struct reading *reading);
/* The rules that matched. One that several generations had is there once, with the sum. */
counted_rules reading_matched(const struct reading *reading);
const struct counted_rule *reading_rule_of(const struct reading *reading, const struct krsi_event *event);
