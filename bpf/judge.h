/* Takes a check whose place is known through the rules, and counts and records what they say. */
#pragma once

#include "record.h"

struct scan {
	struct check *check;
	krsi_table table;
	struct krsi_policy *policy;
	__u64 end;
};

static long scan_step(__u32 index, struct scan *scan)
{
	struct check *check = scan->check;
	const struct krsi_clause *clause =
		krsi_advance(scan->table, scan->policy, &check->place, &check->query, scan->end);
	union krsi_cell *counters;

	if (clause && (clause->verdict == KRSI_DENY || (clause->verdict != KRSI_ALLOW && !check->only_denials))) {
		counters = krsi_cell(scan->table, clause->rule / KRSI_CELL_WORDS);
		if (counters)
			__sync_fetch_and_add(&counters->words[clause->rule % KRSI_CELL_WORDS], 1);
		if (clause->verdict == KRSI_DENY)
			check->error = clause->error;
		/* The last entry is overwritten, so a denial always has one. */
		if (check->hit_count < MAX_HITS)
			check->hit_count++;
		check->hits[(check->hit_count - 1) & (MAX_HITS - 1)] = clause->rule;
	}
	return check->query.position >= scan->end;
}

__noinline int scan_rules(struct check *check)
{
	struct scan scan = {.check = check};
	struct krsi_binding *binding;
	__u64 op;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return 0;
	op = check->op;
	scan.policy = &binding->policy;
	scan.table = entry_at(&tables, check->slot);
	if (!scan.table || op >= KRSI_OP_COUNT)
		return 0;
	check->query.position = binding->policy.ops[op].first;
	scan.end = binding->policy.ops[op].end;
	bpf_loop(MAX_STEPS, scan_step, &scan, 0);
	return 0;
}

static __always_inline void find_program_set(struct check *check, const struct krsi_policy *policy)
{
	struct krsi_place target = check->place;

	check->place = policy->roots[KRSI_ROOT_PROGRAMS];
	if (aim_at_program(check) && locate(check) == KRSI_ROOT_FILES)
		descend(check, KRSI_ROOT_PROGRAMS, AS_WRITTEN);
	check->query.program_set = check->place.set;
	check->place = target;
}

__noinline __u32 judge_fully(struct check *check)
{
	struct krsi_binding *binding;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return 0;
	check->query.program_set = check->hit_count = check->error = 0;
	if ((binding->policy.program_ops >> check->op) & 1)
		find_program_set(check, &binding->policy);
	scan_rules(check);
#pragma unroll
	for (__u32 i = 0; i < MAX_HITS; i++)
		if (i < check->hit_count)
			record(check, check->hits[i]);
	return check->error;
}

/* Returns 0, or the errno to refuse with. */
static __always_inline __u32 judge(struct check *check)
{
	return krsi_is_loud(&check->place, check->op, check->query.port) ? judge_fully(check) : 0;
}

/* The same, for an operation that has no path or address. */
static __always_inline __u32 judge_placeless(struct check *check, const struct krsi_policy *policy)
{
	check->place = policy->roots[KRSI_ROOT_NAMELESS];
	return judge(check);
}
