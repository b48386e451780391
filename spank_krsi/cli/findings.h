/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `check` and `doctor` find. */
#pragma once

#include "job/node.h"

struct findings {
	strings errors, warnings;
	size_t profiles;
	bool wants_hashing; /* a profile that the site made or uses has signed_by */
};

/*
 * Checks the line in this plugstack.conf, and every profile. Every failure is added to `findings`. The node's `conf`
 * must have been read; this sets its `site`.
 */
void check_site(struct node *node, const char *plugstack, struct findings *findings);
