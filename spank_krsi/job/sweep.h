/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ending jobs: a job's summary, its binding and its record. Every step here can be repeated. */
#pragma once

#include "records/job.h"

struct sweep {
	const char *directory;	  /* of a job that is known to be over, or NULL */
	strings asked, forgotten; /* the runs that Slurm was asked about, and those that it no longer has here */
	jobs ended;		  /* for jobs_deliver() */
	bool met_busy_journal;	  /* so that job keeps its binding until a later sweep can write its summary */
};

/* Before the node's lock is taken: asks Slurm about the jobs that have shown no sign of life for a while. */
struct sweep sweep_prepare(const char *directory);
/* Under the node's lock: ends the jobs that are plainly gone, and the one in `directory`. */
void sweep_run(struct sweep *sweep);
/* Under the node's lock: takes a job that never ran out of the kernel. */
void job_unbind(struct job *job);

/* `krsi run` holds a lock on this file of its job's, so the sweep can tell when it was killed. */
#define RUNNER_LOCK "runner.lock"
