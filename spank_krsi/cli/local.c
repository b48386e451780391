/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/local.h"

#include <sys/stat.h>

#include "enforce/unload.h"
#include "job/leave.h"

bool set_confined_user(struct job_facts *facts, const char *name)
{
	return set_user(facts, name) && (facts->uid != 0 || fail("root can't be confined; name an ordinary user")) &&
	       look_up_user(facts);
}

bool land_locally(struct landing *landing, const char *names, struct job *job)
{
	strings list = split(names, ',');
	mode_t mask = umask(077);
	bool landed;

	if (list.count > MAX_PROFILES)
		return fail("a job has at most %d profiles", MAX_PROFILES);
	FOR_EACH(name, list)
		APPEND(landing->profiles,
		       {.name = *name, .reason = landing->kind == JOB_COMMAND ? "krsi run" : "krsi confine"});
	landing->facts.node = node_name();
	*job = (struct job){0};
	limit_waits(deadline_in(LOOK_UP_TIME));
	landed = job_land(landing, job);
	umask(mask);
	FOR_EACH(warning, job->warnings)
		complain("warning: %s", *warning);
	if (landed && job->phase == JOB_CONFINED)
		return true;
	names = job->reason ? job->reason : landed ? "nothing could be audited" : format("%s", last_error());
	if (job->directory)
		leave_locally(job);
	return fail("%s", names);
}

bool leave_locally(const struct job *job)
{
	return job_leave(job->directory) && hooks_unload(kept_by_site(job->keep_loaded));
}
