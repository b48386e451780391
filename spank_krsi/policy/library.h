/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds profiles by name: on the plugstack line, in the site's directory, and among the shipped ones. */
#pragma once

#include "policy/profile.h"

struct library {
	const char *policy_dir, *shipped_dir;
	LIST(struct profile) line_profiles; /* what the plugstack line says of each */
	json_t *line_index;		    /* their positions, by name */
	const char *problem;		    /* why nobody can tell what the site's profiles are */
	bool skips_owner_checks;	    /* only where nothing will be enforced */
	/* By name: what a file in policy_dir held, in base64, or null if there was none. */
	const json_t *copies; /* to be read in place of policy_dir */
	json_t *sources;      /* if it is set, what is read is added to it */
};

#define IN_FRONT_OF "+" /* in the name of a profile with blocks: containers+enclave */

/* Shipped later than sites could define it on the plugstack line, where it then stays the site's alone. */
bool library_is_newer_name(const char *name);
/* What the plugstack line says of a profile, or NULL. */
struct profile *library_line_profile(const struct library *library, const char *name);
/* Whether one that has been read is the site's own, and not a shipped one that the line adds to. */
bool library_is_sites(const struct library *library, const struct profile *profile);
/* Every profile and block, in order. */
strings library_names(const struct library *library);
/* Those that a job may choose. A broken one is among them, so that choosing it shows its error. */
strings library_choices(const struct library *library);

/*
 * The rest fail on a profile that is missing, malformed or not root's alone. `file` is then NULL unless parsing had
 * begun. A profile points into `name` and the library, which must outlast it.
 */

/* One profile's own part, with its includes only named. */
bool library_read(const struct library *library, const char *name, struct profile *profile);
/* The same for a profile that a job is to have, which can't be a block. */
bool library_read_choice(const struct library *library, const char *name, struct profile *profile);
/*
 * Puts in the rules of the blocks before its own and of its includes after, and `otherwise` as the last rules. Call it
 * once. It fails on an include cycle, and past MAX_RULES or MAX_VALUES.
 */
bool library_flatten(const struct library *library, strings blocks, struct profile *profile);
/* A draft's own part, from any file, whoever owns it. */
bool library_read_file(const char *path, struct profile *profile);
