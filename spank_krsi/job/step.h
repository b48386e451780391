/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step of a Slurm job: binding it at its start, and what it is told at its end. */
#pragma once

#include "job/node.h"
#include "records/reading.h"

struct step {
	int64_t job_id;
	uid_t uid; /* -1 if Slurm didn't say */
	strings gids;
	const char *name;   /* "batch", "extern", "interactive" or a number */
	const char *choice; /* the step's own option, or NULL */
	const char *alias;
	strings arguments; /* the plugin's */
};

/* Returns false, with the reason, if the step must not run. The job's directory is NULL if it has no record. */
bool step_admit(const struct step *step, struct job *job);
/* Finds the record of the job whose slurmstepd started us. errno is ENOENT only if there is none. */
bool step_find_job(int64_t id, struct job *job);

/* Lines for the job's output about what happened since `before`. With a step's name, only its events. */
strings summary_lines(const struct job *job, const char *step, struct counts before, bool with_details);
