/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile's "tests". They ask nothing of the host, so that they give the same in CI as on a node. */
#include "cli/findings.h"
#include "cli/inquiry.h"

static bool set_options(struct inquiry *inquiry, const json_t *keys)
{
	option_specs options = inquiry_options(inquiry);

	FOR_EACH(option, options) {
		if (option->flag)
			*option->flag = get_flag(keys, option->name);
		else
			*option->value = get_text_or(keys, option->name, *option->value);
	}
	if (!inquiry_describe_job(inquiry))
		return false;
	if (!get_text(keys, "workdir"))
		inquiry->facts.workdir = format("%s/work", inquiry->facts.home);
	return true;
}

static bool substitute_options(struct inquiry *inquiry)
{
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (inquiry->values[id] && !substitute(&inquiry->values[id], &inquiry->facts))
			return false;
	return !inquiry->from || substitute(&inquiry->from, &inquiry->facts);
}

static bool is_audited(const json_t *answer)
{
	json_t *rule;
	size_t index;

	json_array_foreach(json_object_get(answer, "rules"), index, rule)
		if (same(get_text(rule, "verdict"), verdicts[KRSI_AUDIT].name))
			return true;
	return false;
}

static bool run_test(const struct node *node, struct profile profile, const json_t *keys)
{
	const char *target = get_text(keys, "target"), *expected = get_text(keys, "expect"), *verdict, *rule;
	struct inquiry inquiry = {node, .facts = sample_job};
	const json_t *answer;
	SCOPED_POOL;

	/* So that they hold before and after a profile leaves audit mode. */
	profile.audit_mode = SET_OFF;
	if (!set_options(&inquiry, keys) || !policy_add(&inquiry.policy, &profile, &inquiry.facts, &node->conf) ||
	    !substitute(&target, &inquiry.facts) || !substitute_options(&inquiry) ||
	    !(answer = inquiry_ask(&inquiry, get_text(keys, "op"), target)))
		return fail_within("%s", "this test can't be run");
	verdict = get_text(answer, "verdict");
	rule = get_text(answer, "rule");
	if (same(expected, verdict) || (same(expected, "audit") && same(verdict, "allow") && is_audited(answer)))
		return true;
	return fail("test failed: %s %s should %s %s, and is %s%s", get_text(keys, "op"), target,
		    same(expected, "audit") ? "be allowed and" : "be",
		    same(expected, "deny")    ? "denied"
		    : same(expected, "allow") ? "allowed"
					      : "audited",
		    same(verdict, "deny") ? "denied" : "allowed",
		    same(get_text(answer, "errno"), "EXDEV") ? " with EXDEV"
		    : rule				     ? format(" by rule %s", rule)
							     : ", since no rule decides it");
}

void run_profile_tests(const struct node *node, const struct profile *profile, struct findings *findings)
{
	FOR_EACH(test, profile->tests) {
		findings->tests++;
		if (!run_test(node, *profile, test->keys))
			APPEND(findings->errors, format("%s: %s", test->origin, last_error()));
	}
}
