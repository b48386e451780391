/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What `run` and `confine` share: a policy for something that is not a Slurm job. The caller holds none of the
 * node's locks.
 */
#pragma once

#include "job/land.h"

/*
 * Takes profile names with commas between. Fails unless the policy is in force. On failure it has ended the job
 * itself, and the error has no code.
 */
bool land_locally(struct landing *landing, const char *names, struct job *job);
/* set_user() and look_up_user(). It refuses root. */
bool set_confined_user(struct job_facts *facts, const char *name);
/* Returns when nothing of the job is left, unless its processes linger. Fails as job_leave() and hooks_unload() do. */
bool leave_locally(const struct job *job);
