/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This node as it is now, for `status` and `metrics`. */
#pragma once

#include "util/json.h"

/* Takes the node's lock itself, and fails only if it can't have it. It warns of a build that it can't read. */
json_t *node_snapshot(void);
