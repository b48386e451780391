/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ending jobs: a job's summary, its binding and its record. Every step here can be repeated. */
#pragma once

#include "records/job.h"

struct sweep {
	const char *directory; /* of a job that is known to be over, or NULL */
	jobs ended;	       /* for jobs_deliver() */
	bool has_sought_room;
	bool met_busy_journal; /* so that job keeps its binding until a later sweep can write its summary */
};

/* Under the node's lock: ends the job in `directory`. */
void sweep_named(struct sweep *sweep);

/* A job's prolog and epilog cost the same however many others there are, since each looks at only a few. */
enum sweep_reach { SWEEP_SOME, SWEEP_UNTIL_ROOM, SWEEP_ALL };

/*
 * Ends other jobs that are plainly gone, and asks Slurm about those that have shown no sign of life for a while. It
 * takes the node's lock itself, for one job at a time, and fails only if it can't have that.
 */
bool sweep_others(struct sweep *sweep, enum sweep_reach reach);

/* Under the node's lock: takes a job that never ran out of the kernel. */
void job_unbind(struct job *job);

/* `krsi run` holds a lock on this file of its job's, so the sweep can tell when it was killed. */
#define RUNNER_LOCK "runner.lock"
