/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `check` and `doctor` find. */
#pragma once

#include "job/node.h"

struct findings {
	bool is_of_copy; /* so this host says nothing about the site */
	strings errors, warnings;
	strings notes; /* what could not be checked */
	size_t profiles, tests;
	LIST(struct profile) own; /* the site's, or the drafts, each without its includes */
	bool wants_hashing;	  /* a profile that the site made or uses has signed_by */
};

/*
 * Checks the line in this plugstack.conf, and every profile. Every failure is added to `findings`. The node's `conf`
 * must have been read; this sets its `site`.
 */
void check_site(struct node *node, const char *plugstack, struct findings *findings);

/* Parts of that. */

/* Takes a flattened profile. */
void run_profile_tests(const struct node *node, const struct profile *profile, struct findings *findings);
/* Users, groups, accounts and queues that don't exist, or that Slurm lets anyone claim. */
void check_requirement_names(const struct node *node, struct findings *findings);
/* These go by `own`. */
void check_unused_profiles(const struct node *node, struct findings *findings);
void check_rule_paths(struct findings *findings);
void check_rule_hosts(const struct node *node, struct findings *findings);
bool slurm_enforces_accounts(const struct slurm_conf *conf);
