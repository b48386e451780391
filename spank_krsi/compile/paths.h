/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A rule's path, as the names by which the kernel may know it: through symlinks and bind mounts. */
#pragma once

#include "site/site.h"

struct path_request {
	const char *path;
	const struct rule *rule;
	strings *results;
};

typedef LIST(struct path_request) path_requests;

/* A path on a server that doesn't answer is taken as written, with a warning. */
bool resolve_paths(path_requests requests, struct job_facts *job, strings *warnings);
/* Follows every symlink in a path that need not exist. It has no deadline. */
const char *follow_symlinks(const char *path);
