/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which profiles a job has, and why. */
#pragma once

#include "site/site.h"

struct chosen {
	const char *name, *reason;
	const char *sha256; /* once it has been loaded */
	bool is_audit;	    /* once its mode has been set */
	bool forced_audit;  /* by mode=audit on the plugstack line */
	bool is_required;
	bool is_also_chosen; /* or the default, and so outlasts its requirement */
	bool is_quarantine;
	bool must_be_sites;	       /* an account named it */
	bool is_fallback;	       /* it is the last good copy */
	const struct profile *profile; /* as it was hashed, if this process loaded it */
	const char *text;	       /* of a user's own, in base64 */
};

typedef LIST(struct chosen) selection;

/*
 * A job's profiles, the required ones first. `choice` is as in site/choice.h, or NULL. On failure the job must be
 * refused, and `profiles` has those that were found so far. It may wait for the name service and Slurm. The names point
 * into the site and `choice`. With a choice, call node_check_library() first.
 */
bool site_select(const struct site *site, struct job_facts *job, const char *choice, selection *profiles,
		 selection *exempted);
/* Whether it has a requirement or an exemption of a kind. */
bool site_goes_by(const struct site *site, enum require_kind kind);
/* Every profile that the site could give a job that asked for none. */
selection site_imposed_profiles(const struct site *site);

/* Merges it with one of the same name. */
void selection_add(selection *profiles, struct chosen chosen);
void chosen_set_mode(struct chosen *chosen, const struct profile *profile);
/* Sets each one's mode, and returns the same list. A profile that can't be read enforces. */
selection selection_read_modes(const struct site *site, selection profiles);
/* Their modes must have been set. */
bool selection_enforces(selection profiles);

/* With commas between. */
const char *selection_names(selection profiles);
/* As records have them. Only the name, reason, digest, mode and `is_fallback` are kept. */
json_t *selection_json(selection profiles);
selection selection_from_json(const json_t *array);
/* Adds them to a record, if there are any. */
void set_exempted(json_t *record, selection exempted);
