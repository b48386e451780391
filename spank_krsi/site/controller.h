/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Questions to Slurm, through its commands. None should be asked under the node's lock. After `timeout`
 * milliseconds, each fails with ERROR_TIMED_OUT.
 */
#pragma once

#include "util/clock.h"
#include "util/text.h"

/* `arguments` ends with NULL. Returns the output, with standard error. If it fails, that output is the error. */
char *run_slurm_command(const char *const *arguments, int64_t timeout);
/* Appends the nodes that a job has now. Fails with ERROR_NO_SUCH_JOB if the controller has forgotten it. */
bool ask_job_nodes(int64_t id, int64_t timeout, strings *nodes);
