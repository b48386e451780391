/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that can be worked out for a job before any lock is taken. A plan is in the pool. */
#pragma once

#include "compile/resolve.h"
#include "compile/table.h"
#include "job/node.h"
#include "records/rules.h"
#include "state.h"
#include "trust/manifest.h"

typedef LIST(struct manifest) manifests;

/* One profile, with everything that it asks of the node's files and name services. */
struct prepared_profile {
	struct chosen chosen;
	struct resolved_profile resolved;
	manifests manifests; /* as in resolved.manifests */
};

typedef LIST(struct prepared_profile) prepared_profiles;

struct plan {
	selection profiles; /* with their modes and hashes, even those that were left out */
	strings gaps;	    /* why audit-mode profiles were left out */
	strings fallbacks;  /* why last good copies were used */
	prepared_profiles prepared;

	struct policy policy; /* it has no profiles if there is nothing to put in the kernel */
	struct table table;
	manifests manifests; /* as in policy.manifests */
	json_t *change;	     /* as in struct generation */
};

/* Fails if an enforcing profile can't be made ready. Either way, the plan can then be made smaller. */
bool plan_make(struct plan *plan, const struct node *node, struct job_facts *facts, selection chosen);
/* One profile's part of that. It fails as profile_resolve() and manifest_read() do. */
bool plan_prepare(struct prepared_profile *prepared, struct profile *profile, const struct node *node,
		  struct job_facts *facts);

/* These ask nothing of the node again. */

/* Makes a plan of these, in this order. A quarantine is not among its `profiles`. */
bool plan_assemble(struct plan *plan, prepared_profiles prepared);
/* Makes gaps of the audit-mode profiles. Fails if there are none, if the user has one, or if the rest don't compile. */
bool plan_drop_audits(struct plan *plan, const char *reason);
/* For a refused job. slurmstepd still opens its output files, so the site's profiles must judge those. */
void plan_keep_required(struct plan *plan);
void plan_keep_nothing(struct plan *plan);
/* Makes its required profiles the node's last good copies. */
void plan_keep_copies(const struct plan *plan, const struct node *node);

bool plan_uses_scratch(const struct plan *plan);
/* For edits_apply(), with the required profiles' last; or NULL. */
const char *plan_edits(const struct plan *plan, const char *scratch);
/* By their counters. */
counted_rules plan_rules(const struct plan *plan);
