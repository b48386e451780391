/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Questions to Slurm, through its commands. None should be asked under the node's lock. After `timeout`
 * milliseconds, each fails with ERROR_TIMED_OUT.
 */
#pragma once

#include <sys/types.h>

#include "util/clock.h"
#include "util/text.h"

/* `arguments` ends with NULL. Returns the output, with standard error. If it fails, that output is the error. */
char *run_slurm_command(const char *const *arguments, int64_t timeout);
/* Appends the nodes that a job has now. Fails with ERROR_NO_SUCH_JOB if the controller has forgotten it. */
bool ask_job_nodes(int64_t id, int64_t timeout, strings *nodes);

/* Runs one of Slurm's commands in place of this process, with its errors in its output. Returns only on failure. */
bool become_slurm_command(const char *const *arguments);

struct slurm_job {
	int64_t id, restart;
	uid_t uid;
	gid_t gid;
	const char *label; /* as Slurm prints it: 41, 41_3 or 41+1 */
	const char *state, *node_list;
};

typedef LIST(struct slurm_job) slurm_jobs;

/*
 * Appends the jobs that an id stands for, as it would to scancel; or with NULL, every job that has nodes. An id that
 * Slurm doesn't know stands for none.
 */
bool ask_jobs(const char *id, int64_t timeout, slurm_jobs *found);
/* One of squeue's --Format fields, or "" if the job has none. */
const char *ask_job_field(int64_t id, const char *field, int64_t timeout);
