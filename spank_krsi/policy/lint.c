/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/lint.h"

#include "policy/endpoint.h"
#include "util/files.h"

#define MAX_COMPARISONS 200000 /* keeps a check of the largest profile quick */

static bool endpoint_covers(const char *wide, const char *narrow)
{
	struct endpoint_text outer, inner;
	SCOPED_POOL;

	if (!endpoint_parse(wide, &outer) || !endpoint_parse(narrow, &inner) || outer.ports.first > inner.ports.first ||
	    outer.ports.last < inner.ports.last)
		return false;
	if (outer.kind == NAMES_NETWORK)
		return inner.kind == NAMES_NETWORK && network_contains(&outer.network, &inner.network);
	return outer.kind == NAMES_ANY ||
	       (outer.kind != NAMES_SLURM && outer.kind != NAMES_DNS && same(outer.host, inner.host));
}

static bool value_covers(enum selector_kind kind, const char *wide, const char *narrow)
{
	if (same(wide, narrow))
		return true;
	if (kind == TAKES_PATHS)
		return *narrow != '@' && path_beneath(narrow, wide);
	return kind == TAKES_ENDPOINTS && endpoint_covers(wide, narrow);
}

static bool rule_covers(const struct rule *earlier, const struct rule *later, long *budget)
{
	if (later->follows_links && !earlier->follows_links && earlier->values[SELECTOR_PATH].count)
		return false;
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		if (!earlier->values[id].count)
			continue;
		if (!later->values[id].count)
			return false;
		FOR_EACH(narrow, later->values[id]) {
			bool covered = false;

			FOR_EACH(wide, earlier->values[id])
				if (--*budget < 0 || (covered = value_covers(selectors[id].kind, *wide, *narrow)))
					break;
			if (!covered)
				return false;
		}
	}
	return true;
}

strings profile_lint(const struct profile *profile, size_t own_rules)
{
	long budget = MAX_COMPARISONS;
	strings warnings = {0};

	for (size_t i = 0; i < own_rules; i++) {
		const struct rule *rule = &profile->rules.items[i];
		unsigned reachable = rule->ops;

		for (const struct rule *earlier = profile->rules.items; earlier < rule && reachable; earlier++) {
			if (earlier->verdict == KRSI_AUDIT || !(earlier->ops & reachable) ||
			    !rule_covers(earlier, rule, &budget))
				continue;
			reachable &= ~earlier->ops;
			if (!reachable)
				APPEND(warnings,
				       format("%s: rule %s is unreachable, since rule %s (%s) decides first; move it above that one",
					      rule->origin, rule->id, earlier->id, earlier->origin));
		}
		if (rule->verdict == KRSI_ALLOW && rule->values[SELECTOR_PROGRAM].count)
			APPEND(warnings,
			       format("%s: rule %s allows by program, which only prevents accidents: a user can make any program run their code",
				      rule->origin, rule->id));
	}
	return warnings;
}
