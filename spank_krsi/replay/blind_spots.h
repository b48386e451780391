/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What was allowed leaves no record. From the rules alone, this finds where that keeps a replay from being sure. */
#pragma once

#include "policy/profile.h"
#include "policy/variables.h"

/* Flattened, and each in the mode that a job had. */
typedef LIST(struct profile) profile_list;

/* The operations that two policies might decide differently. */
krsi_op_set changed_operations(profile_list old, profile_list new);
/* For people: the rules of a new profile that deny something that the old policy let by in silence. It errs towards
 * more. */
strings blind_spots(profile_list old, const struct profile *new, krsi_op_set ops, const struct job_facts *job);
