/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/selection.h"

#include "site/choice.h"
#include "site/requirements.h"

void selection_add(selection *profiles, struct chosen chosen)
{
	FOR_EACH(earlier, *profiles) {
		if (same(earlier->name, chosen.name)) {
			earlier->forced_audit &= chosen.forced_audit;
			earlier->is_also_chosen |= !chosen.is_required;
			earlier->must_be_sites |= chosen.must_be_sites;
			return;
		}
	}
	APPEND(*profiles, chosen);
}

bool site_select(const struct site *site, struct job_facts *job, const char *choice, selection *profiles,
		 selection *exempted)
{
	bool chooses = choice && !same(choice, "none");
	selection picked = {0};
	strings names = {0};

	*profiles = *exempted = (selection){0};
	if (job->uid == 0)
		return !chooses || fail("root's jobs can't be confined; submit as an ordinary user");
	if (!select_required(site, job, profiles, exempted) ||
	    (chooses && !choice_expand(site, choice, "--krsi-policy", &picked)))
		return false;
	FOR_EACH(chosen, picked)
		selection_add(profiles, *chosen);
	if (!choice && site->default_profile)
		selection_add(profiles, (struct chosen){site->default_profile, "default",
							.forced_audit = site->audit_mode == SET_ON});
	FOR_EACH(chosen, *profiles)
		APPEND(names, chosen->name);
	return names.count <= MAX_PROFILES ||
	       fail("this job would have %zu profiles (%s), and the limit is %d; merge some with include", names.count,
		    join(names, ", "), MAX_PROFILES);
}

bool site_goes_by(const struct site *site, enum require_kind kind)
{
	FOR_EACH(exemption, site->exemptions)
		if (exemption->kind == kind)
			return true;
	FOR_EACH(requirement, site->requirements)
		if (requirement->kind == kind)
			return true;
	return false;
}

selection site_imposed_profiles(const struct site *site)
{
	bool forced_audit = site->audit_mode == SET_ON;
	selection profiles = {0};

	FOR_EACH(requirement, site->requirements)
		selection_add(&profiles,
			      (struct chosen){requirement->profile, .forced_audit = forced_audit, .is_required = true});
	if (site->default_profile)
		selection_add(&profiles, (struct chosen){site->default_profile, .forced_audit = forced_audit});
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
		if (chosen->is_fallback)
			set_flag(entry, "fallback", true);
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
				  .is_audit = same(get_text(entry, "mode"), "audit"),
				  .is_fallback = get_flag(entry, "fallback")});
	return profiles;
}

void set_exempted(json_t *record, selection exempted)
{
	json_t *array = selection_json(exempted), *entry;
	size_t index;

	json_array_foreach(array, index, entry)
		json_object_del(entry, "mode");
	if (exempted.count)
		json_object_set_new(record, "exempted", array);
}
