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
};

typedef LIST(struct counted_rule) counted_rules;

/* Needs the node's lock. With `is_final`, the counts are saved too, since the kernel is to forget them. */
bool rules_save(const struct job *job, uint32_t generation, counted_rules rules, bool is_final);
/* Needs no lock. Unless it sets `is_final`, the counts are zeros, and the kernel has them. */
bool rules_load(const struct job *job, uint32_t generation, counted_rules *rules, bool *is_final);

/* Adds the fields that name a rule and its verdict to an event, or to one of a summary's rules. */
void rule_fill(json_t *record, const struct counted_rule *rule);
/* The verdict that rule_fill() wrote. */
enum krsi_verdict verdict_of(const json_t *record);
/* How much of an event's count, or a summary's rule's, was routine. */
json_int_t routine_part(const json_t *record);
/* As a summary has them. */
json_t *rules_json(counted_rules rules);
