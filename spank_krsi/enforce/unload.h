/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Detaching the programs that no binding needs, and removing the builds that have none. The caller holds none of
 * the node's locks. Of this build, whatever serves `kept` stays.
 */
#pragma once

#include "enforce/pinned.h"

#define KEEP_NOTHING ((struct krsi_attachment){0})

/* What the site's keep_loaded asks for. */
struct krsi_attachment kept_by_site(bool keep_loaded);

/* Returns when they are gone, which takes seconds. It gives way to whoever loads, and fails only if it can't go on. */
bool hooks_unload(struct krsi_attachment kept);
/* Leaves that to a process of its own, if there is anything to do. */
void hooks_unload_later(bool keep_loaded);
