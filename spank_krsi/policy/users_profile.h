/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A user's own profile, which is hostile input. A process without privilege parses it, and prints it as flat pairs
 * of a key and a value. The caller trusts that process no more than the user.
 */
#pragma once

#include "policy/profile.h"

#define USERS_PREFIX "user:"	  /* of its name */
#define MAX_USERS_SIZE (32 << 10) /* of all of a job's */
#define MAX_USERS_VALUES 1024	  /* of its own selectors */
#define MAX_USERS_HOSTS 64

/* `text` is the file in base64, and `file` is for messages. Gives the profile's own part, or the parser's error. */
bool users_profile_read(struct profile *profile, const char *name, const char *file, const char *text, uid_t owner);
/* Its two halves. `flat` has a NUL after its last byte, and the profile points into it. */
char *users_profile_flatten(const struct profile *profile, size_t *size);
bool users_profile_rebuild(struct profile *profile, const char *flat, size_t size);
