/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/plan.h"

#include "compile/explain.h"
#include "enforce/manifests.h"
#include "job/good_copy.h"
#include "plugin/edits.h"

bool plan_prepare(struct prepared_profile *prepared, struct profile *profile, const struct node *node,
		  struct job_facts *facts)
{
	const struct library *library = &node->site.library;
	struct manifest manifest;

	profile->audit_mode = prepared->chosen.is_audit ? SET_ON : SET_OFF;
	if (!profile_resolve(&prepared->resolved, profile, facts, &node->conf))
		return false;
	FOR_EACH(name, prepared->resolved.manifests) {
		if (!manifest_read(trust_directory(library->policy_dir), *name, !library->skips_owner_checks,
				   manifest_is_held, &manifest))
			return false;
		APPEND(prepared->manifests, manifest);
	}
	return true;
}

static void add_gap(struct plan *plan, const struct chosen *chosen, const char *reason)
{
	APPEND(plan->gaps, format("profile %s: %s", chosen->name, reason));
}

static bool add_to_policy(struct plan *plan, const struct prepared_profile *prepared)
{
	if (!policy_add_resolved(&plan->policy, &prepared->resolved))
		return false;
	/* A job has one version of each manifest, its first profile's. The others must save that one as theirs. */
	for (size_t i = 0; i < prepared->manifests.count; i++) {
		size_t bit = (size_t)manifest_bit(plan->policy.manifests, prepared->resolved.manifests.items[i]);

		if (bit == plan->manifests.count)
			APPEND(plan->manifests, prepared->manifests.items[i]);
		prepared->manifests.items[i] = plan->manifests.items[bit];
	}
	return true;
}

static bool add_profile(struct plan *plan, const struct node *node, struct job_facts *facts, struct chosen chosen,
			json_t *copies)
{
	struct profile profile;
	bool is_loaded = load_or_fall_back(&node->site.library, &chosen, facts->uid, &profile, copies);
	struct prepared_profile prepared = {.chosen = chosen};

	if (chosen.is_fallback)
		APPEND(plan->fallbacks, save_error().message);
	chosen_set_mode(&prepared.chosen, &profile);
	APPEND(plan->profiles, prepared.chosen);
	if (is_loaded && plan_prepare(&prepared, &profile, node, facts) && add_to_policy(plan, &prepared))
		APPEND(plan->prepared, prepared);
	else if (prepared.chosen.is_audit)
		add_gap(plan, &chosen, last_error());
	else
		return profile.file ? fail_within("profile %s", chosen.name) : false;
	return true;
}

static bool compile_plan(struct plan *plan)
{
	return !plan->policy.profiles.count || compile(&plan->policy, &plan->table);
}

bool plan_make(struct plan *plan, const struct node *node, struct job_facts *facts, selection chosen)
{
	json_t *copies = json_object();
	struct error first = {0};

	*plan = (struct plan){0};
	facts->trusted_hosts = node->site.trusted_hosts;
	if (facts->doubt && node->site.audit_mode == SET_ON)
		APPEND(plan->gaps, format("some required profiles: %s", facts->doubt));
	/* The rest must still judge a refused job's output files. */
	FOR_EACH(one, chosen)
		if (!add_profile(plan, node, facts, *one, copies) && !first.message)
			first = save_error();
	if (first.message)
		return fail_again(first);
	if (strlen(plan_edits(plan, facts->scratch) ?: "") > 2 * MAX_EDITS_SIZE)
		return fail("its profiles set more than the limit of %d KiB of environment", MAX_EDITS_SIZE >> 10);
	return compile_plan(plan) || plan_drop_audits(plan, save_error().message);
}

bool plan_assemble(struct plan *plan, prepared_profiles prepared)
{
	krsi_needs needs = 0;

	*plan = (struct plan){.prepared = prepared};
	FOR_EACH(one, prepared) {
		if (!add_to_policy(plan, one))
			return false;
		if (one->chosen.is_quarantine)
			needs = KRSI_NEEDS_QUARANTINE;
		else
			APPEND(plan->profiles, one->chosen);
	}
	if (!compile(&plan->policy, &plan->table))
		return false;
	plan->table.policy.filter.needs |= needs;
	return true;
}

static bool keep_only(struct plan *plan, bool (*is_kept)(const struct chosen *))
{
	struct plan smaller = {.profiles = plan->profiles, .gaps = plan->gaps, .fallbacks = plan->fallbacks};

	/* They all fitted in one policy before. */
	FOR_EACH(prepared, plan->prepared)
		if (is_kept(&prepared->chosen) && add_to_policy(&smaller, prepared))
			APPEND(smaller.prepared, *prepared);
	*plan = smaller;
	return compile_plan(plan);
}

static bool enforces(const struct chosen *chosen)
{
	return !chosen->is_audit;
}

bool plan_drop_audits(struct plan *plan, const char *reason)
{
	size_t gaps_before = plan->gaps.count;

	/* Or users could shed the site's audit with a profile that is too large. */
	FOR_EACH(prepared, plan->prepared)
		if (prepared->chosen.text)
			return fail("%s", reason);
	FOR_EACH(prepared, plan->prepared)
		if (prepared->chosen.is_audit)
			add_gap(plan, &prepared->chosen, reason);
	return plan->gaps.count > gaps_before ? keep_only(plan, enforces) : fail("%s", reason);
}

static bool is_required(const struct chosen *chosen)
{
	return chosen->is_required && !chosen->forced_audit;
}

void plan_keep_required(struct plan *plan)
{
	plan->gaps = (strings){0};
	if (!keep_only(plan, is_required))
		plan_keep_nothing(plan);
}

void plan_keep_copies(const struct plan *plan, const struct node *node)
{
	FOR_EACH(prepared, plan->prepared)
		good_copy_keep(&node->site.library, &prepared->chosen);
}

void plan_keep_nothing(struct plan *plan)
{
	*plan = (struct plan){.profiles = plan->profiles};
}

bool plan_uses_scratch(const struct plan *plan)
{
	FOR_EACH(prepared, plan->prepared)
		if (prepared->resolved.uses_scratch)
			return true;
	return false;
}

/* Or every task would begin with a denial. */
static bool may_write(const struct plan *plan, const char *path)
{
	struct question question = {KRSI_OP_WRITE, {KRSI_NO_VALUE, KRSI_NO_VALUE}, .path = path};

	return !plan->table.cells.count || !explain(&plan->table, &question).error;
}

const char *plan_edits(const struct plan *plan, const char *scratch)
{
	strings edits = {0};

	if (plan_uses_scratch(plan) && may_write(plan, scratch))
		APPEND(edits, format("%c%s", EDIT_SCRATCH, scratch));
	for (int is_required = false; is_required <= true; is_required++)
		FOR_EACH(prepared, plan->prepared)
			if (prepared->chosen.is_required == is_required)
				FOR_EACH(edit, prepared->resolved.edits)
					APPEND(edits, *edit);
	FOR_EACH(edit, edits)
		*edit = hex(*edit, strlen(*edit) + 1);
	return edits.count ? join(edits, "") : NULL;
}

counted_rules plan_rules(const struct plan *plan)
{
	counted_rules rules = {0};

	FOR_EACH(resolved, plan->policy.rules)
		APPEND(rules,
		       {resolved->verdict, resolved->op, plan->policy.profiles.items[resolved->profile].name,
			resolved->rule->id, resolved->rule->hint, .is_routine = resolved->flags & KRSI_IS_ROUTINE,
			.alerts = resolved->flags & KRSI_ALERTS,
			.sha256 = plan->prepared.count ? plan->prepared.items[resolved->profile].chosen.sha256 : NULL});
	return rules;
}
