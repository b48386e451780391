/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of a job, and the ${...} values that stand for it in a rule. */
#pragma once

#include <sys/types.h>

#include "util/text.h"

struct job_facts {
	uint64_t id;
	uid_t uid;
	const char *user, *account, *partition; /* any may be NULL */
	const char *node, *node_list, *het_id;
	bool has_batch_script;

	/* Filled in by look_up_user(). */
	bool looked_up;
	const char *look_up_error;
	gid_t gid;
	const char *home;
	strings groups;
};

/* Stands in where a profile is checked for no job in particular. */
extern const struct job_facts sample_job;

/*
 * Points `*value` to a copy with its variables replaced, if it has any. Call look_up_user() first. It fails on one
 * that is unknown, or whose value the job lacks or is unsafe in a path; for a missing account, with
 * ERROR_NO_ACCOUNT.
 */
bool substitute(const char **value, const struct job_facts *job);
