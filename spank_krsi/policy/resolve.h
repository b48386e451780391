/* Turns a job's profiles into rules about this node: real paths and numeric addresses. */
#pragma once

#include "policy/endpoint.h"
#include "policy/library.h"

/* A rule for one of its operations. */
struct resolved_rule {
	const struct rule *rule;
	unsigned op;
	size_t profile;
	enum krsi_verdict verdict; /* with the profile's mode applied */
	bool is_enforced;
	uint64_t choices[KRSI_LANES];
	bool has_target; /* it may have one and no values, if none of its hosts resolved */
	strings paths, programs;
	endpoints endpoints;
};

struct policy {
	LIST(struct profile) profiles;
	LIST(struct resolved_rule) rules; /* a rule's index is that of its counter */
	strings manifests;		  /* by second-lane bit */
	strings warnings;
};

/* Adds a flattened profile. On failure the policy is as it was. */
bool policy_add(struct policy *policy, const struct profile *profile, struct job_facts *job,
		const struct slurm_conf *conf);
