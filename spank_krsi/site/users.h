/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the name service says of a job's user. */
#pragma once

#include "policy/variables.h"

/*
 * Fills in the job's facts from its uid, with a deadline; not for use under the node's lock. It asks once, and
 * repeats a failure from memory, so the current pool must last as long as the facts. A timeout has no code.
 */
bool look_up_user(struct job_facts *job);
/*
 * Sets the job's user and uid from a name or a number. Fails on a name that is unknown. It keeps `name`, and has no
 * deadline.
 */
bool set_user(struct job_facts *job, const char *name);
