/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's last good copy of each required profile: the site's files that went into it. */
#pragma once

#include "site/choice.h"

/*
 * As chosen_load(), and sets the digest. A required profile that is there but malformed gives way to its copy; then it
 * is marked, and the last error says why. `in_use` gathers a job's copies, which its choice may include too.
 */
bool load_or_fall_back(const struct library *library, struct chosen *chosen, uid_t owner, struct profile *profile,
		       json_t *in_use);
/* These take one that has been loaded. */
bool good_copy_is_current(const struct library *library, const struct chosen *chosen);
void good_copy_keep(const struct library *library, const struct chosen *chosen);
