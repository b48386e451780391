/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each of a job's counters counts. The job's directory has a file for each generation of its policy. */
#pragma once

#include "records/job.h"

struct counted_rule {
	enum krsi_verdict verdict; /* an allow is never counted, and only keeps its place */
	enum krsi_op op;
	const char *profile, *id, *hint;
	uint64_t count;
	bool is_routine;
	uint64_t routine_count; /* in a sum of counters, the part that was */
	bool alerts;
	const char *sha256; /* of its profile */
};

typedef LIST(struct counted_rule) counted_rules;

struct generation {
	counted_rules rules;
	json_t *change; /* the fields of the record that says why it began, or NULL */
	bool is_final;	/* it has the counts; otherwise they are zeros, and the kernel has them */
};

/* Needs the node's lock. */
bool rules_save(const struct job *job, uint32_t number, const struct generation *generation);
bool rules_load(const struct job *job, uint32_t number, struct generation *generation);

/* Adds the fields that name a rule and its verdict to an event, or to one of a summary's rules. */
void rule_fill(json_t *record, const struct counted_rule *rule);
/* The verdict that rule_fill() wrote. */
enum krsi_verdict verdict_of(const json_t *record);
/* How much of an event's count, or a summary's rule's, was routine. */
json_int_t routine_part(const json_t *record);
/* As a summary has them. */
json_t *rules_json(counted_rules rules);
