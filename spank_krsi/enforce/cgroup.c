/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "util/files.h"

bool check_cgroup_v2(void)
{
	struct statfs status;

	return (statfs(CGROUP_ROOT, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC) ||
	       fail(CGROUP_ROOT " is not cgroup v2; boot with systemd.unified_cgroup_hierarchy=1");
}

const char *cgroup_directory(const char *text)
{
	strings lines = words(text, "\n");

	FOR_EACH(line, lines)
		if (after_prefix(*line, "0::/"))
			return format(CGROUP_ROOT "%s", *line + strlen("0::"));
	return fail_null("this process is in no v2 cgroup; boot with systemd.unified_cgroup_hierarchy=1");
}

const char *own_cgroup(void)
{
	const char *text = read_file("/proc/self/cgroup", 1 << 16, NULL);

	return text ? cgroup_directory(text) : NULL;
}

bool find_step_cgroups(const char *directory, struct step_cgroups *cgroups)
{
	cgroups->step = directory_of(directory);
	cgroups->job = directory_of(cgroups->step);
	cgroups->scope = basename(directory_of(cgroups->job));
	return (same(basename(directory), "slurm") && after_prefix(basename(cgroups->step), "step_") &&
		!same(cgroups->job, CGROUP_ROOT)) ||
	       fail("slurmstepd is in %s, which is no job's cgroup; set ProctrackType=proctrack/cgroup, on cgroup v2",
		    directory);
}

const char *find_job_cgroup(int64_t id)
{
	OPEN_DIRECTORY DIR *processes = opendir("/proc");
	struct step_cgroups cgroups;

	for (const char *name; (name = next_name(processes));) {
		const char *title = read_file(format("/proc/%s/cmdline", name), 1 << 16, NULL), *text;
		struct stat status;

		/* Anyone can take that title, but only root can put a process in such a cgroup of root's. */
		if (title && after_prefix(title, format("slurmstepd: [%" PRId64 ".", id)) &&
		    (text = read_file(format("/proc/%s/cgroup", name), 1 << 16, NULL)) &&
		    (text = cgroup_directory(text)) && find_step_cgroups(text, &cgroups) && stat(text, &status) == 0 &&
		    !status.st_uid)
			return cgroups.job;
	}
	return fail_null("job %" PRId64 " has no step on this node", id);
}

static bool join_cgroup(const char *directory)
{
	CLOSED int members = open(format("%s/cgroup.procs", directory), O_WRONLY | O_CLOEXEC);

	return members >= 0 && write(members, "0", 1) == 1;
}

const char *cgroup_leave_job(void)
{
	const char *own = own_cgroup();

	return own && strstr(own, "/step_") && join_cgroup(CGROUP_ROOT) ? own : NULL;
}

void cgroup_return(const char *const *directory)
{
	if (*directory)
		join_cgroup(*directory);
}

uint64_t cgroup_id(const char *directory)
{
	struct stat status;

	return stat(directory, &status) == 0 ? status.st_ino : 0;
}

bool cgroup_is_empty(const char *directory)
{
	const char *events = read_file(format("%s/cgroup.events", directory), 4096, NULL);

	return events && strstr(events, "populated 0");
}
