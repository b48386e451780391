/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions to Slurm, through its commands. None should be asked under the node's lock. */
#pragma once

#include "util/clock.h"
#include "util/text.h"

/* Returns the command's output. If it fails, that output is the error. */
char *run_slurm_command(const char *const *arguments, int64_t timeout);
/* The nodes that a job has now. Fails with ERROR_NO_SUCH_JOB if the controller has forgotten it. */
bool ask_job_nodes(int64_t id, int64_t timeout, strings *nodes);
