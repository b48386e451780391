/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The job record: what the prolog decided, for the steps, the logger and the epilog. Each is a directory
 * under /run that only root can read, and that goes with the kernel's state at a reboot.
 */
#pragma once

#include "site/selection.h"

#define JOBS_DIR RUN_DIR "/jobs"
#define SUPERSEDED_FILE "superseded" /* in a record that the prolog of the job's next run could not clear away */
#define FIRST_LOCAL_ID 10000000000LL /* above any of Slurm's */

enum job_kind {
	JOB_SLURM,
	JOB_COMMAND,
	JOB_USER,
	JOB_EVERYONE,
	JOB_SELFTEST, /* a command that leaves no records, and counts in no total */
};

enum job_phase {
	JOB_PREPARING, /* seen under the node's lock, this means that its maker died */
	JOB_UNCONFINED,
	JOB_REFUSED,
	JOB_CONFINED,
	JOB_ENDED, /* its processes may still hold its binding */
};

struct job {
	const char *directory;
	enum job_kind kind;
	enum job_phase phase;

	/* On every record. */
	const char *run; /* names this stay on this node */
	const char *cluster, *node, *user, *account, *partition;
	int64_t id, restart, uid, started;

	int64_t nodes;
	const char *alias;  /* "41_3" or "41+1" */
	const char *choice; /* the user's option */
	const char *reason; /* for a refusal */
	selection profiles;
	strings warnings;
	strings step_choices; /* what a step may ask for */

	const char *build_id, *cgroup;
	int64_t binding, cgroup_id;
	int64_t last_seen;
	bool has_extern, has_batch;

	const char *log_dir, *accounting;
	bool keep_loaded;
};

typedef LIST(struct job) jobs;

/* Whether one of our commands made its cgroup, and waits for it. */
bool job_has_runner(const struct job *job);
const char *job_file(const struct job *job, const char *name);
/* Needs the node's lock. */
bool job_save(const struct job *job);
/* These need no lock, and their results are in the pool. errno is ENOENT if there is no record. */
bool job_load(struct job *job, const char *directory);
/* Skips what can't be read. */
jobs jobs_load(void);
