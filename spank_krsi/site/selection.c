/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/selection.h"

#include "site/choice.h"

#include <fnmatch.h>

static bool matches(const struct requirement *requirement, const struct job_facts *job)
{
	switch (requirement->kind) {
	case REQUIRE_USER:
		return job->user && fnmatch(requirement->pattern, job->user, 0) == 0;
	case REQUIRE_ACCOUNT: /* Slurm lower-cases accounts */
		return job->account && fnmatch(requirement->pattern, job->account, FNM_CASEFOLD) == 0;
	case REQUIRE_PARTITION:
		return job->partition && fnmatch(requirement->pattern, job->partition, 0) == 0;
	case REQUIRE_GROUP:
		FOR_EACH(group, job->groups)
			if (fnmatch(requirement->pattern, *group, 0) == 0)
				return true;
		return false;
	default:
		return false;
	}
}

static void add_chosen(selection *profiles, struct chosen chosen)
{
	FOR_EACH(earlier, *profiles) {
		if (same(earlier->name, chosen.name)) {
			earlier->forced_audit &= chosen.forced_audit;
			earlier->is_also_chosen |= !chosen.is_required;
			return;
		}
	}
	APPEND(*profiles, chosen);
}

/* Whether the job is known not to match, or only not known to match. */
static bool is_sure_of_mismatch(const struct requirement *requirement, struct job_facts *job)
{
	const char *pattern = requirement->pattern;
	uint64_t gid;

	if (requirement->kind == REQUIRE_USER && !job->user)
		job->look_up_error = format("neither this node nor Slurm has a name for uid %u", job->uid);
	else if (requirement->kind != REQUIRE_GROUP || !job->unknown_gids.count ||
		 (!contains(job->unknown_gids, UNLISTED_GIDS) &&
		  (parse_number(pattern, UINT32_MAX, &gid) || (!strpbrk(pattern, "*?[") && group_exists(pattern)))))
		return true;
	else
		job->look_up_error =
			format("the job has groups that this node can't name (%.100s); is its name service down?",
			       join(job->unknown_gids, ", "));
	return fail("can't tell whether %s applies: %s", requirement->argument, job->look_up_error);
}

static bool select_required(const struct site *site, struct job_facts *job, selection *profiles)
{
	bool matched = false, forced_audit = site->audit_mode == SET_ON;

	FOR_EACH(requirement, site->requirements) {
		/* Not knowing a user's name or groups must not free the job from their profiles. */
		if (requirement->kind <= REQUIRE_GROUP &&
		    !(look_up_user(job) && (matches(requirement, job) || is_sure_of_mismatch(requirement, job))) &&
		    !forced_audit)
			return false;
		matched |= matches(requirement, job);
	}
	FOR_EACH(requirement, site->requirements)
		if (requirement->kind == REQUIRE_ALL ||
		    (requirement->kind == REQUIRE_OTHER ? !matched : matches(requirement, job)))
			add_chosen(profiles, (struct chosen){requirement->profile, requirement->argument,
							     .forced_audit = forced_audit, .is_required = true});
	return true;
}

bool site_select(const struct site *site, struct job_facts *job, const char *choice, selection *profiles)
{
	bool chooses = choice && !same(choice, "none");
	selection picked = {0};
	strings names = {0};

	*profiles = (selection){0};
	if (job->uid == 0)
		return !chooses || fail("root's jobs can't be confined; submit as an ordinary user");
	if (!select_required(site, job, profiles) ||
	    (chooses && !choice_expand(site, choice, "--krsi-policy", &picked)))
		return false;
	FOR_EACH(chosen, picked)
		add_chosen(profiles, *chosen);
	if (!choice && site->default_profile)
		add_chosen(profiles, (struct chosen){site->default_profile, "default",
						     .forced_audit = site->audit_mode == SET_ON});
	FOR_EACH(chosen, *profiles)
		APPEND(names, chosen->name);
	return names.count <= MAX_PROFILES ||
	       fail("this job would have %zu profiles (%s), and the limit is %d; merge some with include", names.count,
		    join(names, ", "), MAX_PROFILES);
}

bool site_requires_by(const struct site *site, enum require_kind kind)
{
	FOR_EACH(requirement, site->requirements)
		if (requirement->kind == kind)
			return true;
	return false;
}

selection site_imposed_profiles(const struct site *site)
{
	bool forced_audit = site->audit_mode == SET_ON;
	selection profiles = {0};

	if (site->default_profile)
		add_chosen(&profiles, (struct chosen){site->default_profile, .forced_audit = forced_audit});
	FOR_EACH(requirement, site->requirements)
		add_chosen(&profiles, (struct chosen){requirement->profile, .forced_audit = forced_audit});
	return profiles;
}

void chosen_set_mode(struct chosen *chosen, const struct profile *profile)
{
	chosen->is_audit = chosen->forced_audit || profile->audit_mode == SET_ON;
}

selection selection_read_modes(const struct site *site, selection profiles)
{
	struct profile profile;

	FOR_EACH(chosen, profiles)
		chosen_set_mode(chosen, library_read(&site->library, chosen_base(chosen), &profile)
						? &profile
						: &(struct profile){0});
	return profiles;
}

bool selection_enforces(selection profiles)
{
	FOR_EACH(chosen, profiles)
		if (!chosen->is_audit)
			return true;
	return false;
}

const char *selection_names(selection profiles)
{
	strings names = {0};

	FOR_EACH(chosen, profiles)
		APPEND(names, chosen->name);
	return join(names, ",");
}

json_t *selection_json(selection profiles)
{
	json_t *array = json_array();

	FOR_EACH(chosen, profiles) {
		json_t *entry = json_object();

		set_text(entry, "name", chosen->name);
		set_text(entry, "sha256", chosen->sha256);
		set_text(entry, "mode", chosen->is_audit ? "audit" : "enforce");
		set_text(entry, "reason", chosen->reason);
		json_array_append_new(array, entry);
	}
	return array;
}

selection selection_from_json(const json_t *array)
{
	selection profiles = {0};
	json_t *entry;
	size_t index;

	json_array_foreach(array, index, entry)
		APPEND(profiles, {get_text_or(entry, "name", "?"), get_text(entry, "reason"), get_text(entry, "sha256"),
				  .is_audit = same(get_text(entry, "mode"), "audit")});
	return profiles;
}
