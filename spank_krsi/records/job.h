/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The job record: what the prolog decided, for the steps, the logger and the epilog. Each is a directory
 * under /run that only root can read, and that goes with the kernel's state at a reboot.
 */
#pragma once

#include "site/selection.h"

#define JOBS_DIR RUN_DIR "/jobs"
#define ENDED_PREFIX "ended."	     /* of the directory of a job that has ended; its run follows */
#define FIRST_LOCAL_ID 10000000000LL /* above any of Slurm's */

enum job_kind {
	JOB_SLURM,
	JOB_COMMAND,
	JOB_USER,
	JOB_EVERYONE,
	JOB_SELFTEST,
	JOB_VOUCH, /* binds nobody, and only says who connects from this host */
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
	const char *alias;	     /* "41_3" or "41+1" */
	const char *choice;	     /* the user's option, as in site/choice.h */
	const char *edits, *scratch; /* see plugin/edits.h */
	const char *home, *spool;
	strings private_dirs; /* as in struct job_facts */
	const char *reason;   /* for a refusal */
	selection profiles;
	strings warnings;
	strings step_choices; /* what a step may ask for */
	const char *replaces; /* an earlier run on this node, in which nothing ran */

	/* For choosing its profiles again: when a step brings what Slurm knows of its user, and at a refresh. */
	bool awaits_user, goes_by_groups, may_be_salloc;
	strings groups, slurm_gids;
	const char *qos, *reservation; /* as in struct job_facts */
	selection exempted;	       /* from these, so it has records even with no policy */
	const char *node_list, *het_id, *workdir, *typed_choice;

	int64_t last_order; /* when root gave it */
	bool is_quarantined;
	bool is_adopted;  /* its tasks are older than its binding */
	bool is_unvetted; /* no prolog chose its profiles */
	/* A build can't change another's policies. So it gives such a job a second run, with a binding of its own. */
	strings companions; /* their directories */
	const char *joins;  /* in a companion, the job's first run */

	const char *build_id, *cgroup;
	int64_t binding, cgroup_id;
	int64_t details; /* the binding that it has, or had; see records/details.h */
	int64_t last_seen;
	bool has_extern, has_batch;

	const char *log_dir, *accounting;
	bool keep_loaded, has_alert_command;
};

typedef LIST(struct job) jobs;

/* Whether one of our commands made its cgroup, and waits for it. */
bool job_has_runner(const struct job *job);
/* Whether it leaves records, and counts in totals. */
bool job_is_recorded(const struct job *job);
/* Whether it must not run without its record. */
bool job_needs_policy(const struct job *job);
/* What is known of it, for choosing and resolving its profiles again. */
struct job_facts job_facts_of(const struct job *job);
/* Notes what its variables stood for, once its profiles have been resolved. */
void job_note_variables(struct job *job, const struct job_facts *facts);
const char *job_file(const struct job *job, const char *name);
/* Needs the node's lock. */
bool job_save(const struct job *job);
/* These need no lock, and their results are in the pool. errno is ENOENT if there is no record. */
bool job_load(struct job *job, const char *directory);
/* The job, and then those of its companions that haven't ended. */
jobs job_with_companions(const struct job *job);
/* Skips what can't be read. */
jobs jobs_load(void);

/*
 * A prolog that can't write a record leaves a note: an empty file, which takes no room and needs no lock. It overrides
 * an earlier run's record.
 */
enum job_note { NOTE_NONE, NOTE_REFUSED, NOTE_UNCONFINED };

void job_leave_note(const char *directory, int64_t uid, enum job_note note);
enum job_note job_read_note(const char *directory, int64_t uid);
bool job_has_note(const char *directory);
