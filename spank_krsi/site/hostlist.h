/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's lists of hosts. */
#pragma once

#include "util/text.h"

#define MAX_JOB_NODES 65536

/*
 * Appends the names in a list such as "n[1-3,07],gpu5", in Slurm's order. Fails on a malformed list, or past the limit.
 * Some may have been appended by then.
 */
bool hostlist_expand(const char *list, strings *names);
