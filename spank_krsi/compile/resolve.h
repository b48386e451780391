/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a job's profiles into rules about this node: real paths and numeric addresses. */
#pragma once

#include "compile/neighbours.h"

/* A rule for one of its operations. Its routine denials are a rule of their own. */
struct resolved_rule {
	const struct rule *rule;
	enum krsi_op op;
	size_t profile;
	enum krsi_verdict verdict; /* with the profile's mode applied */
	bool is_enforced;
	uint64_t masks[KRSI_MASKS];
	uint8_t flags; /* enum krsi_clause_flags */
	bool is_batch_script, is_for_links;
	bool has_target; /* it may have one and no values, if none of its hosts resolved */
	bool has_sources;
	strings paths, programs;
	endpoints endpoints, sources;
};

typedef LIST(struct resolved_rule) resolved_rules;

/* Or would, but for audit mode. */
bool rule_denies(const struct resolved_rule *rule);

struct resolved_profile {
	struct profile profile;
	resolved_rules rules; /* without their `op`, `profile` and `masks` */
	strings manifests, warnings;
	strings edits; /* see plugin/edits.h */
	bool uses_scratch;
	struct neighbours neighbours;
};

/*
 * Takes a flattened profile, whose rules must outlast the result. This is what asks the name service, DNS and file
 * servers, so do it once, and not under the node's lock. It fails as look_up_user(), substitute(), resolve_hosts()
 * and resolve_paths() do, and keeps ERROR_NO_ACCOUNT.
 */
bool profile_resolve(struct resolved_profile *resolved, const struct profile *profile, struct job_facts *job,
		     const struct slurm_conf *conf);

struct policy {
	LIST(struct profile) profiles;
	resolved_rules rules; /* a rule's index is that of its counter */
	strings manifests;    /* by their bits in the second mask */
	strings warnings;
	LIST(struct neighbours) neighbours; /* what each profile found */
};

/* The name must be among them. */
int manifest_bit(strings manifests, const char *name);

/*
 * A policy begins as all zeros, and the caller adds no more than a job may have. It shares the profile's lists. Fails,
 * and leaves the policy as it was, if it would have too many manifests.
 */
bool policy_add_resolved(struct policy *policy, const struct resolved_profile *resolved);
/* Both of the above. */
bool policy_add(struct policy *policy, const struct profile *profile, struct job_facts *job,
		const struct slurm_conf *conf);
