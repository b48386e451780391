/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loading this build's programs, and attaching them. */
#pragma once

#include "enforce/pinned.h"

/*
 * Attaches whatever programs these needs lack, and opens the build. The caller has hooks_hold(), and not the node's
 * lock. Fails with ERROR_HOOK_REFUSED, naming the hook, if only one can't be used on this kernel.
 */
bool hooks_load(struct pinned *pinned, krsi_needs needs);
/* The same, but what was detached by hand stays so. */
bool hooks_extend(struct pinned *pinned, krsi_needs needs);

/*
 * Under the node's lock: opens the build again, and fails with ERROR_NOT_LOADED unless it still serves these needs.
 * The first release knows nothing of hooks_hold(), and one of its commands may have outlived the upgrade.
 */
bool hooks_confirm(struct pinned *pinned, krsi_needs needs);

/* The rest need no lock. */

/* What this build's programs are known to serve now. */
struct krsi_attachment hooks_attachment(void);
/* This build's hooks that were attached, and that something other than we detached. */
strings hooks_detached(void);
/* Fails if the kernel refused a hook that every policy needs, when that was last tried. */
bool check_last_load(void);
