/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's choice is also in a file, named after its cgroup, where no change to the environment can lose it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CHOICES_DIR RUN_DIR "/choices"

/* Takes a path that ends with the job's cgroup. Its parent tells apart the slurmd that share a machine. */
static inline bool choice_file(const char *cgroup, char *path, size_t size)
{
	const char *job = strrchr(cgroup, '/'), *scope = job ? memrchr(cgroup, '/', (size_t)(job - cgroup)) : NULL;

	return scope &&
	       (size_t)snprintf(path, size, CHOICES_DIR "/%s@%.*s", job + 1, (int)(job - scope - 1), scope + 1) < size;
}
