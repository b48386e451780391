/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's arrival: its record, and its policy in the kernel. Slurm's jobs and `krsi run` both come this way. */
#pragma once

#include "enforce/pinned.h"
#include "job/plan.h"
#include "util/clock.h"

#define LOOK_UP_TIME (30LL * SECOND) /* for all of a job's names, paths and questions to Slurm */

struct landing {
	const struct node *node;
	struct job_facts facts;
	const char *choice;
	const char *typed_choice; /* before its files were read */
	selection profiles, exempted;
	const char *refusal; /* if it is refused already */
	enum job_kind kind;
	bool is_unvetted; /* as in struct job */
	int64_t restart;
	int64_t deadline; /* for all waits once the look-ups are done, or 0 */
	/* Runs under the node's lock once the policy is in the kernel, to bind what is not a Slurm job. */
	bool (*bind)(struct job *job, const struct pinned *pinned, uint32_t slot, void *context);
	void *context;
};

/* Sets a Slurm job's `profiles`, or its `refusal`. It may wait for the name service and Slurm. */
void landing_select(struct landing *landing);

/* These take the locks themselves. */

/*
 * The job's phase says what became of it. It fails, and leaves only a note, with ERROR_TIMED_OUT if a lock was held too
 * long, and with ERROR_NO_SPACE if /run is full. Any other failure is a fault of the node itself.
 */
bool job_land(struct landing *landing, struct job *job);
/* For a plan of the caller's own, which goes in whole or not at all. It detaches nothing. */
bool job_land_planned(const struct landing *landing, struct job *job, struct plan *plan);
/* Makes sure that a refused job has a binding, which lets nobody become its user. It reloads the job's record. */
bool job_bind_refused(struct job *job);
/* Where a Slurm job's record is. Several slurmd may share a machine. */
const char *job_directory(int64_t id, const char *node);
