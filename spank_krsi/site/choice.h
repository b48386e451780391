/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The value of --krsi-policy: profiles, blocks and files, with commas between. At submission each file is replaced by
 * "user:NAME:BASE64", so that it travels with the job.
 */
#pragma once

#include "policy/users_profile.h"
#include "site/selection.h"

#define MAX_CHOICE_LENGTH (MAX_USERS_SIZE / 3 * 4 + 1024)

/* Reads and checks its files, and returns the choice as a job carries it. One that has no files is unchanged. */
const char *choice_embed_files(const struct site *site, const char *choice, uid_t owner);
/* The profiles of a choice as a job carries it. It reads the library only for a list, to tell the blocks. */
bool choice_expand(const struct site *site, const char *choice, const char *reason, selection *profiles);
/* Without the text of its files, for messages. */
const char *choice_label(const char *choice);
/* The flattened profile. It fails as library_read_choice(), users_profile_read() and library_flatten() do. */
bool chosen_load(const struct library *library, const struct chosen *chosen, uid_t owner, struct profile *profile);
/* The name without its blocks. */
const char *chosen_base(const struct chosen *chosen);
