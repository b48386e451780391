/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One policy that a job had on one node, beside what it would be with another profile. */
#pragma once

#include "cli/history.h"
#include "replay/judge.h"

struct proposal {
	struct profile profile;
	const char *instead_of; /* NULL for the profile of the same name, or else all of a job's */
	struct history history;
};

struct retrial {
	bool applies, is_wide; /* the job had other nodes, which the records don't name */
	krsi_op_set changed;
	json_t *differences; /* by what they have in common: `op`, `was`, `would_be`, `rule`; and `count` and `example`
			      */
	strings doubts;	     /* why the records can't tell */

	struct pool *pool;
	const struct slurm_conf *conf;
	struct job_facts job;
	profile_list old, new;
	bool knows_old, is_prepared, is_judged;
	struct judge before, after;
	json_t *seen;
};

/* Takes a start or a change, which must outlast it. What it finds goes into the pool that is current now. */
void retrial_begin(struct retrial *trial, struct proposal *proposal, const json_t *record);
void retrial_add(struct retrial *trial, const json_t *event);
