/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/refresh.h"

#include "job/land.h"
#include "records/syslog.h"

static const struct prepared_profile *find(prepared_profiles profiles, const char *name)
{
	FOR_EACH(one, profiles)
		if (!one->chosen.is_quarantine && same(one->chosen.name, name))
			return one;
	return NULL;
}

static bool was_chosen(const struct prepared_profile *old)
{
	return old && !old->chosen.is_quarantine && (!old->chosen.is_required || old->chosen.is_also_chosen);
}

static bool reads_alike(const struct chosen *a, const struct chosen *b)
{
	return same(a->name, b->name) && same(a->sha256, b->sha256) && a->is_audit == b->is_audit;
}

static bool is_among(selection profiles, const struct chosen *chosen)
{
	FOR_EACH(one, profiles)
		if (reads_alike(one, chosen))
			return true;
	return false;
}

static bool plan_required(struct plan *plan, prepared_profiles old, struct node *node, struct job_facts *facts,
			  selection *exempted)
{
	struct landing landing = {.node = node, .facts = *facts, .choice = "none"};

	if (node->complaint)
		return fail("%s", node->complaint);
	node_check_library(node);
	landing_select(&landing);
	*facts = landing.facts;
	*exempted = landing.exempted;
	if (landing.refusal)
		return fail("%s", landing.refusal);
	FOR_EACH(chosen, landing.profiles) {
		const struct prepared_profile *before = find(old, chosen->name);

		chosen->is_also_chosen = was_chosen(before);
		chosen->forced_audit &= !chosen->is_also_chosen || before->chosen.forced_audit;
	}
	if (!plan_make(plan, node, facts, landing.profiles))
		return false;
	if (plan->gaps.count || plan->fallbacks.count)
		return fail("%s", (plan->gaps.count ? plan->gaps : plan->fallbacks).items[0]);
	plan_keep_copies(plan, node);
	return true;
}

/* A name service that is down for a moment must not take from a job what it was allowed. */
static struct prepared_profile better_of(const struct prepared_profile *old, struct prepared_profile new)
{
	FOR_EACH(warning, new.resolved.warnings) {
		if (!old || !reads_alike(&old->chosen, &new.chosen) || contains(old->resolved.warnings, *warning))
			continue;
		alert("a refresh leaves the names in profile %s as they were first resolved: %s", new.chosen.name,
		      *warning);
		new.resolved = old->resolved;
		break;
	}
	return new;
}

bool refresh_prepare(prepared_profiles *profiles, struct node *node, struct job_facts *facts, selection elsewhere,
		     selection *exempted)
{
	prepared_profiles old = *profiles, new = {0};
	size_t limit = MAX_PROFILES;
	struct plan required;

	if (!plan_required(&required, old, node, facts, exempted))
		return false;
	if (old.count && old.items[0].chosen.is_quarantine) {
		APPEND(new, old.items[0]);
		limit++;
	}
	FOR_EACH(one, required.prepared)
		if (!is_among(elsewhere, &one->chosen))
			APPEND(new, better_of(find(old, one->chosen.name), *one));
	FOR_EACH(one, old) {
		struct prepared_profile kept = *one;

		if (kept.chosen.is_required)
			kept.chosen.reason = kept.chosen.forced_audit ? "default" : "--krsi-policy";
		kept.chosen.is_required = kept.chosen.is_also_chosen = false;
		if (was_chosen(one) && !find(required.prepared, one->chosen.name))
			APPEND(new, kept);
	}
	*profiles = new;
	return new.count <= limit ||
	       fail("with its own choice, it would have more than the limit of %d profiles; merge some with include",
		    MAX_PROFILES);
}
