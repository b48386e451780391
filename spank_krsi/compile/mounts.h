/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's mounts, as far as they bear on what a path names. */
#pragma once

#include "util/text.h"

struct mount {
	const char *device, *root, *point, *type;
	bool is_repeated; /* its file system has another mount */
};

typedef LIST(struct mount) mounts;

/* Takes the text of /proc/PID/mountinfo. */
mounts mounts_parse(const char *text);
/* This process's. Empty if they can't be read. */
mounts mounts_read(void);
/* The mount that a path without symlinks is on, within `table`; or NULL. */
const struct mount *mount_holding(mounts table, const char *path);
/* Whether touching a file there could wait for a server. False for NULL. */
bool mount_may_hang(const struct mount *mount);
/* Adds the other names that bind mounts give to a tree, or to parts of it. */
void add_aliases(mounts table, const char *path, strings *names);
