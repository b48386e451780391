/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The policies that a binding holds in turn, numbered from 1. Every check gets one generation's verdict, whole,
 * and is counted under that generation. All of these need the node's lock, and a build whose tables are ours.
 */
#pragma once

#include "compile/table.h"
#include "enforce/pinned.h"

/*
 * Puts a policy in force as the binding's next generation. Its hooks must be attached, its manifests shared, and
 * the generation before the one in force dropped. On failure the old policy stays in force.
 */
bool generation_begin(const struct pinned *pinned, uint32_t slot, const struct table *table);
/* Whether the kernel still has the generation before the one in force. */
bool generation_has_previous(const struct pinned *pinned, uint32_t slot);
/* Waits out the checks that began under the previous generation. Its counts are then final. */
bool generation_settle(const struct pinned *pinned, uint32_t slot);
/* Frees the previous generation, which has settled. Its counts go with it. */
void generation_drop(const struct pinned *pinned, uint32_t slot);
