/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is done for each task as it starts, by the plugin and by `krsi run` alike. It needs only the C library. */
#pragma once

#include <stdbool.h>

/* An edit is one of these, and then text. */
#define EDIT_UNSET 'U'	 /* a glob */
#define EDIT_DEFAULT 'D' /* NAME=VALUE */
#define EDIT_SET 'S'	 /* NAME=VALUE */
#define EDIT_SCRATCH 'M' /* the directory to make */

#define EDIT_PRIVATE 'P' /* DEVICE:INODE=PATH, which the task must not see there */
#define SCRATCH_PREFIX "/tmp/krsi-"
#define MAX_EDITS_SIZE (32 << 10) /* a job's */

struct task_variables {
	char **(*list)(void *context);
	bool (*put)(void *context, const char *name, const char *value); /* NULL removes it */
	void *context;
};

/* Takes edits in hexadecimal, with a NUL after each, and runs as the user. After a failure, the task must not start. */
bool edits_apply(const char *encoded, const struct task_variables *variables);
