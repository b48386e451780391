/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A job's profiles as they were resolved, kept in its directory. A change to its policy then leaves the rest exactly as
 * it was, whatever has become of their files, and of the links and hosts that they name.
 */
#pragma once

#include "job/plan.h"

/* Needs the node's lock. */
bool plan_file_save(const struct job *job, uint32_t generation, prepared_profiles prepared);
void plan_file_remove(const struct job *job, uint32_t generation);
/*
 * Their manifests have no digests, since the kernel has those. It fails if they were saved for tables that mean
 * something else.
 */
bool plan_file_load(const struct job *job, uint32_t generation, prepared_profiles *prepared);
/* Whether the two would judge, record and set the same. */
bool prepared_alike(prepared_profiles a, prepared_profiles b);
