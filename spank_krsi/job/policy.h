/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Putting a plan in force for a job: its first policy, or one in place of the last. */
#pragma once

#include "enforce/pinned.h"
#include "job/plan.h"

/*
 * Attaches the programs for these needs, and opens this build. The caller has hooks_hold(), and not the node's
 * lock. Fails with ERROR_NODE_FAULT only if no job at all could be confined here.
 */
bool policy_load_hooks(struct pinned *pinned, const struct job *job, krsi_needs needs);
/* Under the node's lock, with those programs attached. On failure, the job keeps the policy that it had. */
bool policy_put_in_force(const struct job *job, const struct pinned *pinned, uint32_t slot, struct plan *plan);

/* Both, for a running job that this build confines. It takes the locks itself, and reloads the job's record. */
bool policy_replace(struct job *job, struct plan *plan);
