/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/blind_spots.h"

#include <errno.h>

#include "suggest/overlap.h"

static bool has_op(const struct rule *rule, enum krsi_op op)
{
	return (rule->ops >> op) & 1;
}

static const char *decisions(profile_list profiles, enum krsi_op op)
{
	strings parts = {0};

	FOR_EACH(profile, profiles) {
		strings rules = {0};
		bool denies = false;

		FOR_EACH(rule, profile->rules) {
			struct rule bare = {.verdict = rule->verdict,
					    .ops = 1U << op,
					    .error = EPERM,
					    .follows_links = rule->follows_links,
					    .is_only_private = rule->is_only_private};

			memcpy(bare.values, rule->values, sizeof(bare.values));
			if (has_op(rule, op) && rule->verdict != KRSI_AUDIT)
				APPEND(rules, json_line(rule_json(&bare)));
			denies |= has_op(rule, op) && rule->verdict == KRSI_DENY;
		}
		if (denies)
			APPEND(parts, format("%d%s", profile->audit_mode == SET_ON, join(rules, "")));
	}
	sort_strings(parts);
	return join(parts, "\n");
}

krsi_op_set changed_operations(profile_list old, profile_list new)
{
	krsi_op_set changed = 0;

	FOR_EACH_OP(op, KRSI_ALL_OPS) {
		SCOPED_POOL;

		if (!same(decisions(old, op), decisions(new, op)))
			changed |= 1U << op;
	}
	return changed;
}

struct denial {
	const struct profile *new;
	const struct rule *deny; /* one of its rules */
	struct rule part;	 /* of that, for one operation and one path */
	enum krsi_op op;
	const struct job_facts *job;
};

static bool is_still_allowed(const struct denial *denial, const struct rule *rule)
{
	for (const struct rule *earlier = denial->new->rules.items; earlier < denial->deny; earlier++)
		if (has_op(earlier, denial->op) && earlier->verdict == KRSI_ALLOW &&
		    rule_covers(earlier, rule, denial->job))
			return true;
	return false;
}

static bool was_recorded(const struct denial *denial, const struct profile *old)
{
	FOR_EACH(rule, old->rules) {
		if (!has_op(rule, denial->op))
			continue;
		if (rule->verdict != KRSI_ALLOW && rule_covers(rule, &denial->part, denial->job))
			return true;
		if (rule->verdict == KRSI_ALLOW && rules_overlap(rule, &denial->part, denial->job) &&
		    !is_still_allowed(denial, rule))
			return false;
	}
	return false;
}

static bool is_blind(struct denial denial, profile_list old)
{
	strings paths = denial.deny->values[SELECTOR_PATH];

	for (size_t i = 0; i < paths.count || !i; i++) {
		bool is_known;

		denial.part.values[SELECTOR_PATH] = paths.count ? (strings){paths.items + i, 1} : paths;
		is_known = is_still_allowed(&denial, &denial.part);
		FOR_EACH(profile, old)
			is_known = is_known || was_recorded(&denial, profile);
		if (!is_known)
			return true;
	}
	return false;
}

strings blind_spots(profile_list old, const struct profile *new, krsi_op_set ops, const struct job_facts *job)
{
	strings spots = {0};

	FOR_EACH(rule, new->rules) {
		strings names = {0};

		FOR_EACH_OP(op, rule->verdict == KRSI_DENY ? rule->ops & ops : 0) {
			struct denial denial = {new, rule, *rule, op, job};

			denial.part.ops = 1U << op;
			if (is_blind(denial, old))
				APPEND(names, operations[op].name);
		}
		if (names.count)
			APPEND(spots, format("rule %s denies some %s that was allowed with no record", rule->id,
					     join(names, ", ")));
	}
	return spots;
}
