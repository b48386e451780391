/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the name service says of a job's user. */
#pragma once

#include "policy/variables.h"

/* Fills in the job's facts from its uid, with a deadline. It asks once, and repeats a failure from memory. */
bool look_up_user(struct job_facts *job);
/* Sets the job's user and uid from a name or a number. Fails on a name that is unknown. */
bool set_user(struct job_facts *job, const char *name);
