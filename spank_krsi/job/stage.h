/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The prolog and epilog programs' side of plugin/protocol.h. */
#pragma once

#include <sys/types.h>

#include "plugin/protocol.h"
#include "util/text.h"

struct stage {
	const char *name;
	void (*run)(strings arguments);
};

int stage_main(const struct stage *stages, size_t stage_count, int count, char **arguments);
void say(const char *word, const char *text);
/* For the plugin and not for people, so it is not cut. */
void say_whole(const char *word, const char *text);
/* NULL if it is unset or empty. */
const char *variable(const char *name);
/* 0 if it is no number. */
int64_t variable_number(const char *name);
/* ENV_UID, or -1 if Slurm didn't say. */
uid_t variable_uid(void);
