/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this kernel can do. Each failure's message has the fix. */
#pragma once

#include "enforce/pinned.h"

/* Passes if the list can't be read, since only a denial proves anything. */
bool check_lsm_active(void);

/* The two proofs need the node's lock, and the build's programs attached. */

/* Provokes a real denial. Attaching succeeds even where BPF programs are never asked. */
bool prove_enforcement(const struct pinned *pinned);
/* Has the kernel hash a file. The build must be loaded with KRSI_NEEDS_DIGESTS. */
bool prove_hashing(const struct pinned *pinned);
