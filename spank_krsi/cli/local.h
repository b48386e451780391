/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `run` and `confine` share: a policy for something that is not a Slurm job. */
#pragma once

#include "job/land.h"

/* Takes profile names with commas between. Fails unless the policy is in force. */
bool land_locally(struct landing *landing, const char *names, struct job *job);
bool set_confined_user(struct job_facts *facts, const char *name);
/* Returns when nothing of the job is left, unless its processes linger. */
bool leave_locally(const struct job *job);
