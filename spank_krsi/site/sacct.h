/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs that Slurm's own accounting says have run. */
#pragma once

#include "policy/variables.h"

/* One restart of a job. */
struct slurm_run {
	struct job_facts facts; /* those that requirements go by, and its nodes */
	const char *label;	/* as Slurm prints it */
	int64_t started, nodes;
	bool is_running;
	bool is_resized; /* it then has another row, and no prolog */
	const char *submit_line, *system_comment;
};

struct sacct_query {
	const char *cluster, *user, *account, *node; /* any may be NULL */
	const char *jobs;			     /* with commas between. The times are then not used */
	int64_t since, until;
};

/* The run is freed when this returns. */
typedef void slurm_run_reader(const struct slurm_run *run, void *context);

/* Reads each run that started between the times, and any that was running at the first. */
bool ask_sacct(const struct sacct_query *query, slurm_run_reader *reader, void *context);
