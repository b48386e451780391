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

/* `user` has been looked up. This scratch, with its namespaces and their descriptors, goes when the process ends. */
bool scratch_make_private(struct scratch *scratch, const struct job_facts *user);
/*
 * Makes a directory in the folder, for the same user as `private`, whose namespaces it borrows. If it succeeds, the
 * caller calls scratch_remove(). It has no deadline, and its descriptors stay open until the process ends.
 */
bool scratch_make_in(struct scratch *scratch, const struct scratch *private, const char *folder);
/* Only for those of scratch_make_in(). Fails if the directory is still there. */
bool scratch_remove(const struct scratch *scratch);
