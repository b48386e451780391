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

bool substitute(const char **value, const struct job_facts *job);
/* Asks the name service about the job's uid, once and with a deadline. */
bool look_up_user(struct job_facts *job);
/* Sets the job's user and uid from a name or a number. */
bool set_user(struct job_facts *job, const char *name);
