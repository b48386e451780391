/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a suggestion keeps of the profiles that its jobs ran under. It never includes one of the site's by name, so it
 * can be saved over that one.
 */
#pragma once

#include "policy/library.h"

#define LEARNING_PREFIX "learn-" /* of the ids of rules that only sort what a job does */

/* Adds to `base`, which has no flattened includes. It fails if this host can't read the profile. */
bool base_add(struct profile *base, const struct library *library, const char *name);
/* Whether a flattened profile is `learn`, or a site's that includes it. */
bool is_learning(const struct profile *profile);
/* For such a one: its allow rules, and otherwise a denial of each operation that it watches. */
void base_add_learnt(struct profile *base, const struct profile *learning);
