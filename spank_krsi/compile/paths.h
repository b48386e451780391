/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A rule's path, as the names by which the kernel may know it: through symlinks and bind mounts. */
#pragma once

#include "site/site.h"

struct path_request {
	const char *path;
	const struct rule *rule;
	strings *results;
	strings *links; /* gets the symlinks that the path names */
	bool is_users;	/* it is from the user's own profile */
};

typedef LIST(struct path_request) path_requests;

/*
 * Appends to each request's `results`, and may look up the job's user. A path on a server that doesn't answer in
 * time is taken as written, with a warning. It fails only if it can't read the node's mounts.
 */
bool resolve_paths(path_requests requests, struct job_facts *job, strings *warnings);
/* Follows the symlinks in an absolute path, as far as it exists and is outside /proc. It has no deadline. */
const char *follow_symlinks(const char *path);
