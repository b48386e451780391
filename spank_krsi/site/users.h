/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the name service says of a job's user. */
#pragma once

#include "policy/variables.h"

/*
 * Fills in the job's facts from its uid, with a deadline; not for use under the node's lock. It asks once, and
 * repeats a failure from memory, so the current pool must last as long as the facts. A timeout has no code.
 * With `slurm_gids`, the node needn't know the user, who may then have no name or home.
 */
bool look_up_user(struct job_facts *job);
/* (uid_t)-1 if there is no such user, or no answer by the deadline. */
uid_t uid_named(const char *name);
/* False too if there is no answer by the deadline. */
bool group_exists(const char *name);
/*
 * Sets the job's user and uid from a name or a number. Fails on a name that is unknown. It keeps `name`, and has no
 * deadline.
 */
bool set_user(struct job_facts *job, const char *name);
