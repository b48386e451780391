/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "suggest/base.h"

static void add_include(struct profile *base, const char *name)
{
	FOR_EACH(include, base->includes)
		if (same(include->name, name))
			return;
	APPEND(base->includes, {name, "the suggestion"});
}

static void add_rule(struct profile *base, struct rule rule)
{
	FOR_EACH(earlier, base->rules) {
		if (same(earlier->id, rule.id) && same(earlier->origin, rule.origin))
			return;
		if (same(earlier->id, rule.id))
			rule.id = format("%.50s-%zu", rule.id, base->rules.count + 1);
	}
	APPEND(base->rules, rule);
}

static bool only_includes(const struct profile *profile)
{
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (profile->otherwise_denies[op])
			return false;
	return !profile->rules.count && !environment_json(&profile->environment);
}

bool base_add(struct profile *base, const struct library *library, const char *name) /* NOLINT(misc-no-recursion) */
{
	struct profile own;

	if (!library_read(library, name, &own))
		return false;
	if (!library_is_sites(library, &own) && !library_line_profile(library, name)) {
		/* As `audit` is restricted under another name. */
		if (only_includes(&own) && own.includes.count == 1)
			return base_add(base, library, own.includes.items[0].name);
		add_include(base, after_prefix(name, "shipped:") ? name : format("shipped:%s", name));
		return true;
	}
	FOR_EACH(rule, own.rules)
		add_rule(base, *rule);
	FOR_EACH(include, own.includes)
		add_include(base, include->name);
	FOR_EACH(test, own.tests)
		APPEND(base->tests, *test);
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		base->otherwise_denies[op] = base->otherwise_denies[op] ?: own.otherwise_denies[op];
	return environment_include(&base->environment, &own.environment);
}

bool is_learning(const struct profile *profile)
{
	FOR_EACH(rule, profile->rules)
		if (same(rule->id, "learnt") && rule->is_detailed)
			return true;
	return false;
}

void base_add_learnt(struct profile *base, const struct profile *learning)
{
	FOR_EACH(rule, learning->rules) {
		struct rule kept = *rule;

		kept.id = after_prefix(rule->id, LEARNING_PREFIX) ?: rule->id;
		if (rule->verdict == KRSI_ALLOW)
			add_rule(base, kept);
		FOR_EACH_OP(op, rule->verdict == KRSI_DENY ? rule->ops : 0)
			base->otherwise_denies[op] = SET_ON;
	}
}
