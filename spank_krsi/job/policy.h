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

/* Under the node's lock: proves that the kernel enforces, and gives the job a binding. Returns its slot, or 0. */
uint32_t policy_create_binding(struct job *job, const struct pinned *pinned, struct krsi_binding_head head);

/* The profiles of the policy in force, or none if the job has had none. */
bool policy_read(const struct job *job, prepared_profiles *prepared);
/*
 * Puts a plan in force for a running job, which needn't have had a policy. One without a `change` is the one in force,
 * and only what a killed caller left undone is done. It takes the node's locks itself, and reloads the job's record.
 * Fails with ERROR_NO_SUCH_JOB if the job has ended.
 */
bool policy_replace(struct job *job, struct plan *plan, const char *scratch);
