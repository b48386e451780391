/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This node as it is now, for `status` and `metrics`. */
#pragma once

#include "util/json.h"

json_t *node_snapshot(void);
