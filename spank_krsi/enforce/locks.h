/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The node's three locks, in the order in which they are taken. Each function returns a descriptor, which holds the
 * lock until the caller closes it; or -1, with ERROR_TIMED_OUT at the deadline.
 */
#pragma once

#include <stdint.h>

/* Shared. Nothing is unloaded while anyone has it, so hold it from loading programs until a binding needs them. */
int hooks_hold(void);
/* For the unloader: the same lock, alone and at once. It takes this after the load lock, so it must not wait. */
int hooks_claim(void);

/* Guards the pins, and `node.attachment`. Slow work is done under it, and only by those who load or unload. */
int load_lock(void);

/* Guards job records, bindings, the rest of `node`, and the totals. Nothing that can hang is done under it. */
int node_lock(void);
/* Call it between two turns with a lock. Those who wait for it only poll, and would never find it free. */
void let_others_lock(void);

/* How many waits for any of them have reached their deadline since boot. */
int64_t lock_timeouts(void);
