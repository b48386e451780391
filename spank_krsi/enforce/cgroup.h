/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a job's cgroup. Its name changes with Slurm's release and settings, so only its shape is used. */
#pragma once

#include "util/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

struct step_cgroups {
	const char *job, *step; /* directories */
	const char *scope;	/* the name of the job's parent */
};

bool check_cgroup_v2(void);
/* The directory that the text of /proc/PID/cgroup names. */
const char *cgroup_directory(const char *text);
const char *own_cgroup(void);
/* `directory` is slurmstepd's own. */
bool find_step_cgroups(const char *directory, struct step_cgroups *cgroups);
/* A running job's own directory, from where one of its slurmstepd is. */
const char *find_job_cgroup(int64_t id);
/*
 * The kernel charges a map to the cgroup that made it, for as long as the map lasts. After OUTSIDE_ANY_JOB, and to
 * the end of its block, a process that Slurm has in a job is in the root cgroup instead.
 */
const char *cgroup_leave_job(void);
void cgroup_return(const char *const *directory);
#define OUTSIDE_ANY_JOB __attribute__((cleanup(cgroup_return), unused)) const char *left_cgroup = cgroup_leave_job()

/* 0 if it is gone. A cgroup made again under the same name has a new id. */
uint64_t cgroup_id(const char *directory);
bool cgroup_is_empty(const char *directory);
