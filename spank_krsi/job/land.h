/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's arrival: its record, and its policy in the kernel. Slurm's jobs and `krsi run` both come this way. */
#pragma once

#include "enforce/pinned.h"
#include "job/plan.h"

struct landing {
	const struct node *node;
	struct job_facts facts;
	const char *choice;
	selection profiles;
	const char *refusal; /* if it is refused already */
	enum job_kind kind;
	int64_t restart;
	/* Runs under the node's lock once the policy is in the kernel, to bind what is not a Slurm job. */
	bool (*bind)(struct job *job, const struct pinned *pinned, uint32_t slot, void *context);
	void *context;
};

/* These take the locks themselves. */

/*
 * The job's phase says what became of it. Fails with ERROR_TIMED_OUT, and leaves no record, if a lock was held too
 * long. Any other failure is a fault of the node itself.
 */
bool job_land(struct landing *landing, struct job *job);
/* For a plan of the caller's own, which goes in whole or not at all. It detaches nothing. */
bool job_land_planned(const struct landing *landing, struct job *job, struct plan *plan);
/* Makes sure that a refused job has a binding, which lets nobody become its user. It reloads the job's record. */
bool job_bind_refused(struct job *job);
/* Where a Slurm job's record is. Several slurmd may share a machine. */
const char *job_directory(int64_t id, const char *node);
