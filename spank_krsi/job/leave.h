/* A job's departure: its summary, its binding and its record. Every step here can be repeated. */
#pragma once

#include "records/job.h"

/* Ends the job whose record is in this directory, if there is one, and sweeps. */
bool job_leave(const char *directory, bool keep_loaded);

/* Under the node's lock: ends the jobs that are plainly gone, and the one in `directory`. */
void jobs_sweep(const char *directory, jobs *ended);
/* Under the node's lock: takes a job that never ran out of the kernel. */
void job_unbind(struct job *job);
/* Outside the lock: copies records to log_dir and the spool, and removes what is finished. */
void jobs_deliver(jobs list);

/* `krsi run` holds a lock on this file of its job's, so the sweep can tell when it was killed. */
#define RUNNER_LOCK "runner.lock"
