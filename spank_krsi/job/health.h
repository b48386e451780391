/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What would become of jobs under the profiles that the site imposes. */
#pragma once

#include "compile/hosts.h"
#include "job/node.h"

struct health {
	size_t good;
	strings fallbacks, refusals, gaps; /* each says why */
};

/* With `keeps_copies`, a node gets a copy of each good one before it has run a job under it. */
struct health node_health(const struct node *node, bool keeps_copies, bool asks_dns);
/* The site's profiles that a requirement with ${account} could stand for. */
strings account_profiles(const struct library *library, const struct requirement *requirement);
/* Those of a profile's own that have no variable. */
void add_named_hosts(host_requests *requests, const struct profile *profile, bool only_denied);
/* For no job in particular. Takes a flattened profile. */
bool check_compiles(const struct profile *profile, const struct slurm_conf *conf);
