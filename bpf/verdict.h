/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The second step of a check: takes its match through the rules, and hands each denial and audit to record.h. */
#pragma once

#include "record.h"

#define NO_RULE (-1)
#define NO_MORE_RULES (-2)

/* Considers one clause. Returns its rule if that is to be counted. */
__noinline int next_verdict(struct check *check)
{
	const struct krsi_clause *clause;
	const struct krsi_policy *policy;
	krsi_table table;
	__u64 op, left;

	if (!check || !(policy = policy_of(check, &table)))
		return NO_MORE_RULES;
	op = check->op;
	barrier_var(op);
	if (op >= KRSI_OP_COUNT || check->error)
		return NO_MORE_RULES;
	if (check->query.position >= policy->clauses_of[op].end) {
		if (!(left = check->values_left))
			return NO_MORE_RULES;
		check->query.masks[0] = left & -left;
		check->values_left = left & (left - 1);
		check->query.position = 0;
	}
	if (check->query.position < policy->clauses_of[op].first)
		check->query.position = policy->clauses_of[op].first;

	clause = krsi_advance(table, policy, &check->match, &check->query, policy->clauses_of[op].end);
	if (!clause || clause->verdict == KRSI_ALLOW)
		return NO_RULE;
	if (clause->verdict == KRSI_DENY)
		check->error = clause->error;
	check->clause_flags = clause->flags;
	return check->error || !check->only_denials ? clause->rule : NO_RULE;
}

static long verdict_step(__u32 index, struct check **check)
{
	int rule = next_verdict(*check);

	if (rule >= 0)
		record(*check, rule);
	return rule == NO_MORE_RULES || (*check)->error;
}

__noinline __u32 apply_rules(struct check *check)
{
	struct check *holder = check;

	if (!check)
		return 0;
	check->query.position = check->values_left ? ~0U : 0;
	bpf_loop(MAX_STEPS, verdict_step, &holder, 0);
	return check->error;
}

/* These return 0, or the errno to refuse with. This one is for a check that has been matched. */
static __always_inline __u32 judge(struct check *check, const struct krsi_binding *binding)
{
	if (!krsi_is_watched(&check->match, check->op, check->query.port))
		return 0;
	match_program(check, binding);
	return apply_rules(check);
}

/* For an operation that has no path or address. */
static __always_inline __u32 judge_nameless(struct check *check, const struct krsi_binding *binding)
{
	match_root(check, KRSI_ROOT_NAMELESS);
	return judge(check, binding);
}

/* For a check whose file has been matched. */
static __always_inline __u32 judge_file(struct check *check, const struct krsi_binding *binding)
{
	if (!((check->match.watched >> check->op) & 1))
		return 0;
	check->target_key = key_of_file(check->file.dentry);
	match_program(check, binding);
	return apply_rules(check);
}

/* Gives a check a target that is not a file. */
static __always_inline void set_text(struct check *check, __u64 address, __u64 length)
{
	check->target_kind = TARGET_TEXT;
	check->text.address = address;
	check->text.length = length;
	check->target_key = key_of_text(address, length);
}
