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
/* The one that it names; or with ${account}, each of the site's that it could stand for. */
strings required_profiles(const struct library *library, const struct requirement *requirement);
/* The path of the first that a profile names and that is not there, or NULL. */
const char *missing_manifest(const struct library *library, const struct profile *profile);
/* Those of a profile's own that have no variable. */
void add_named_hosts(host_requests *requests, const struct profile *profile, bool only_denied);
/* For no job in particular. Takes a flattened profile. */
bool check_compiles(const struct profile *profile, const struct slurm_conf *conf);
