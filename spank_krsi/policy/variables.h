/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of a job, and the ${...} values that stand for it in a rule. */
#pragma once

#include <sys/types.h>

#include "util/json.h"

struct job_facts {
	uint64_t id;
	uid_t uid;
	const char *user, *account, *partition; /* any may be NULL */
	const char *qos, *reservation;		/* "" for none, and NULL until Slurm has said */
	const char *node, *node_list, *het_id;
	const char *workdir; /* the user's pick */
	const char *spool, *scratch;
	strings trusted_hosts;
	strings private_dirs; /* those of which Slurm gives the job its own */
	bool knows_private_dirs;
	bool has_batch_script;
	bool may_be_salloc;
	bool is_sample;	    /* nothing is looked up for it */
	strings slurm_gids; /* the controller's, with the job's own first. A step has them; the prolog doesn't */

	/* Filled in by look_up_user(). */
	bool looked_up;
	const char *look_up_error;
	gid_t gid;
	const char *home;
	strings groups;	      /* gids and names */
	strings unknown_gids; /* of Slurm's, those that the node knows nothing of */

	const char *controller_error;
	const char *doubt; /* why its required profiles may not be all */

	/* What one profile has waited for, so that the next needn't. */
	json_t *hosts;	   /* see site/nodes.h */
	json_t *addresses; /* by name */
	strings silent_mounts;
};

#define UNLISTED_GIDS "?" /* among `slurm_gids`, for those that were too many to pass on */

/* Stands in where a profile is checked for no job in particular. */
extern const struct job_facts sample_job;

/*
 * Points `*value` to a copy with its variables replaced, if it has any. Call look_up_user() first. It fails on one
 * that is unknown, or whose value the job lacks or is unsafe in a path; for a missing account, with
 * ERROR_NO_ACCOUNT.
 */
bool substitute(const char **value, const struct job_facts *job);
bool uses_variable(const char *value, const char *name);
/* For a profile that allows by ${workdir}. Takes one name of each directory; `home` may be NULL. */
bool check_workdir(const char *workdir, const char *home);
