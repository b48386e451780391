/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile's `environment`: how each task's variables are changed. */
#pragma once

#include "policy/variables.h"

#define MAX_ENVIRONMENT_ENTRIES 256 /* a profile, with its includes */

/* In the order that they apply. */
enum environment_part { ENVIRONMENT_UNSET, ENVIRONMENT_DEFAULT, ENVIRONMENT_SET, ENVIRONMENT_PARTS };
extern const char *const environment_keys[ENVIRONMENT_PARTS];

struct environment {
	strings parts[ENVIRONMENT_PARTS]; /* globs, and then NAME=VALUE */
};

/* Checks an entry, and adds it. A glob has no value. */
bool environment_add(struct environment *environment, enum environment_part part, const char *name, const char *value);
/* Adds an include's entries, for the names that `outer` says nothing of. Fails past the limit. */
bool environment_include(struct environment *outer, const struct environment *inner);
/* NULL if it is empty. */
json_t *environment_json(const struct environment *environment);
/* Appends what plugin/edits.h takes. It may call for look_up_user() first, and fails as substitute() does. */
bool environment_edits(const struct environment *environment, const struct job_facts *job, strings *edits);
