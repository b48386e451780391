/* All that can be worked out for a job before the node's lock is taken. */
#pragma once

#include "job/node.h"
#include "policy/resolve.h"
#include "policy/table.h"
#include "trust/manifest.h"

struct plan {
	struct policy policy;
	struct table table;
	LIST(struct manifest) manifests; /* as in policy.manifests */
	json_t *profiles;		 /* as in a start record */
	strings gaps;			 /* why audit-mode profiles were left out */
	bool audits;			 /* it has a profile in audit mode */
};

/* Fails if an enforcing profile can't be made ready. With `why_no_audits`, audit-mode ones become gaps. */
bool plan_make(struct plan *plan, const struct node *node, struct job_facts *facts, selection chosen,
	       const char *why_no_audits);
/* For job_save_rules(). */
json_t *plan_rules(const struct plan *plan);
