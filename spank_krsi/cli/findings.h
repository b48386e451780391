/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `check` and `doctor` find. */
#pragma once

#include "job/node.h"

struct findings {
	strings errors, warnings;
	size_t profiles;
	bool wants_hashing; /* a profile that the site made or uses has signed_by */
};

/* The line in this plugstack.conf, and every profile. Sets the node's site. */
void check_site(struct node *node, const char *plugstack, struct findings *findings);
