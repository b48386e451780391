/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Following the symlinks in a path, and finding those beneath it. Nothing here has a deadline. */
#pragma once

#include "compile/mounts.h"
#include "policy/variables.h"

#define MAX_ENTRIES_SCANNED 4096 /* beneath one path */
#define MAX_LINKS_FOUND 1024	 /* beneath all of a profile's */

struct walk {
	const char *reached; /* has no symlinks; "" for the root */
	const char *rest;
	uid_t user;	      /* the job's, or 0 to follow anyone's links */
	bool distrusts_users; /* a user could point an allow rule anywhere with a symlink of their own */
	bool met_users_link, passed_users_link;
	strings passed; /* the path as it stood at each link */
	strings links;	/* those that the path itself names, and no user led it to */
	const struct mount *waits_for;
};

/*
 * With `avoided`, stops before a mount that may hang. Otherwise it stops where nothing exists. With `job`, root looks
 * again as the user where it is refused.
 */
void walk_advance(struct walk *walk, const mounts *avoided, const struct job_facts *job);
/* Where it has got to, and then the rest as it is written. */
const char *walk_result(const struct walk *walk);
/* The names that a finished walk gives its file: the real one first. */
strings walk_names(const struct walk *walk);
/* Adds the names that the links beneath a directory lead to. Returns false if it stopped at a limit. */
bool scan_links(const char *directory, uid_t user, size_t *links_found, strings *names);
