#include "job/plan.h"

static bool add_profile(struct plan *plan, const struct node *node, struct job_facts *facts,
			const struct profile *profile)
{
	struct policy before = plan->policy;
	size_t known = plan->manifests.count;
	struct manifest manifest;

	if (!policy_add(&plan->policy, profile, facts, &node->conf))
		return false;
	for (size_t i = known; i < plan->policy.manifests.count; i++) {
		if (!manifest_read(trust_directory(node->site.policy_dir), plan->policy.manifests.items[i],
				   !node->site.skips_owner_checks, &manifest)) {
			plan->policy.profiles.count = before.profiles.count;
			plan->policy.rules.count = before.rules.count;
			plan->policy.manifests = before.manifests;
			plan->manifests.count = known;
			return false;
		}
		APPEND(plan->manifests, manifest);
	}
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): once, to drop the audit-mode profiles */
bool plan_make(struct plan *plan, const struct node *node, struct job_facts *facts, selection chosen,
	       const char *why_no_audits)
{
	*plan = (struct plan){.profiles = json_array()};
	if (facts->look_up_error && node->site.audit_mode == SET_ON)
		APPEND(plan->gaps, format("profiles required by user or group: %s", facts->look_up_error));
	FOR_EACH(choice, chosen) {
		struct profile profile;
		bool loaded = library_load_choice(&node->site, choice->name, &profile);
		bool audits = choice->softened || profile.audit_mode == SET_ON;
		json_t *entry = json_object();

		set_text(entry, "name", choice->name);
		set_text(entry, "sha256", loaded ? profile_digest(&profile) : NULL);
		set_text(entry, "mode", audits ? "audit" : "enforce");
		set_text(entry, "reason", choice->reason);
		json_array_append_new(plan->profiles, entry);
		profile.audit_mode = audits ? SET_ON : SET_OFF;
		plan->audits |= audits;
		if (loaded && (!audits || !why_no_audits || fail("%s", why_no_audits)) &&
		    add_profile(plan, node, facts, &profile))
			continue;
		if (!audits)
			return profile.file ? fail_within("profile %s", choice->name) : false;
		APPEND(plan->gaps, format("profile %s: %s", choice->name, last_error()));
	}
	if (!plan->policy.profiles.count || compile(&plan->policy, &plan->table))
		return true;

	return !why_no_audits && plan_make(plan, node, facts, chosen, format("%s", last_error()));
}

json_t *plan_rules(const struct plan *plan)
{
	json_t *rules = json_array();

	FOR_EACH(resolved, plan->policy.rules) {
		json_t *rule = json_object();

		/* An allow is never counted, but keeps its place. */
		if (resolved->verdict != KRSI_ALLOW) {
			set_text(rule, "action", resolved->verdict == KRSI_DENY ? "deny" : "audit");
			set_text(rule, "op", operations[resolved->op].name);
			set_text(rule, "profile", plan->policy.profiles.items[resolved->profile].name);
			set_text(rule, "rule", resolved->rule->id);
			set_text(rule, "hint", resolved->rule->hint);
		}
		if (resolved->verdict == KRSI_WOULD_DENY)
			set_flag(rule, "would_deny", true);
		json_array_append_new(rules, rule);
	}
	return rules;
}
