/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where probes run: namespaces of their own, so that no packet leaves, and a scratch directory on some file system. */
#pragma once

#include "selftest/worker.h"

/* The workers' own tmpfs covers a directory of ours, so that there is no mount point to leave behind. */
#define PRIVATE_MOUNT PKGDATADIR
#define ROOTS_FILES PRIVATE_MOUNT "/root"

struct scratch {
	struct worker_context context;
	const char *folder; /* the site's; NULL for the private tmpfs */
	int parent;	    /* a descriptor of it */
	const char *file_system;
};

/* `user` has been looked up. This scratch goes by itself, when the process ends. */
bool scratch_make_private(struct scratch *scratch, const struct job_facts *user);
/* Makes a directory in the folder, which scratch_remove() removes, for the same user as `private`. */
bool scratch_make_in(struct scratch *scratch, const struct scratch *private, const char *folder);
bool scratch_remove(const struct scratch *scratch);
