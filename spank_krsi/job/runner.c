#include "job/runner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "job/leave.h"
#include "util/files.h"

bool runner_bind(struct job *job, const struct build *build, uint32_t slot, void *lock)
{
	const char *own = own_cgroup();

	if (!own || (*(int *)lock = lock_file(job_file(job, RUNNER_LOCK), true)) < 0)
		return false;
	job->cgroup = format("%s/krsi-%s", own, job->run);
	return job_save(job) && (mkdir(job->cgroup, 0755) == 0 || fail("can't make the cgroup %s: %m", job->cgroup)) &&
	       binding_add_cgroup(build, slot, cgroup_id(job->cgroup));
}

static bool become_user(const struct job_facts *facts)
{
	return (setgid(facts->gid) == 0 && setuid(facts->uid) == 0) || fail("can't become %s: %m", facts->user);
}

bool runner_become_user(const struct job *job, const struct job_facts *facts)
{
	CLOSED int members = job ? open(format("%s/cgroup.procs", job->cgroup), O_WRONLY | O_CLOEXEC) : -1;
	OPEN_BUILD struct build build = {0};
	uint32_t slot;

	if (!job)
		return become_user(facts);
	slot = build_open(&build, job->build) ? binding_find(&build, (uint64_t)job->binding) : 0;
	if (!write_all(members, "0", 1))
		return fail("can't join %s: %m", job->cgroup);
	return become_user(facts) && ((slot && build_slot(&build, slot)->head.tasks) ||
				      fail("the policy didn't take hold; is this shell already in a confined job?"));
}
