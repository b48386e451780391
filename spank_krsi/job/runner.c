/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/runner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "job/sweep.h"
#include "util/files.h"

bool runner_bind(struct job *job, const struct pinned *pinned, uint32_t slot, void *lock)
{
	const char *own = own_cgroup();

	if (!own || (*(int *)lock = lock_file(job_file(job, RUNNER_LOCK), LOCK_EX, 0)) < 0)
		return false;
	job->cgroup = format("%s/krsi-%s", own, job->run);
	return job_save(job) && (mkdir(job->cgroup, 0755) == 0 || fail("can't make the cgroup %s: %m", job->cgroup)) &&
	       binding_add_cgroup(pinned, slot, cgroup_id(job->cgroup));
}

static bool become_user(const struct job_facts *facts)
{
	return (setgid(facts->gid) == 0 && setuid(facts->uid) == 0) || fail("can't become %s: %m", facts->user);
}

bool runner_become_user(const struct job *job, const struct job_facts *facts)
{
	CLOSED int members = job ? open(format("%s/cgroup.procs", job->cgroup), O_WRONLY | O_CLOEXEC) : -1;
	PINNED struct pinned pinned = {0};
	uint32_t slot;

	if (!job)
		return become_user(facts);
	slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);
	if (!write_all(members, "0", 1))
		return fail("can't join %s: %m", job->cgroup);
	return become_user(facts) && (binding_tasks(&pinned, slot) ||
				      fail("the policy didn't take hold; is this shell already in a confined job?"));
}
