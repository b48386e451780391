/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/local.h"

#include <sys/stat.h>

#include "enforce/unload.h"
#include "job/leave.h"
#include "site/choice.h"

bool set_confined_user(struct job_facts *facts, const char *name)
{
	return set_user(facts, name) && (facts->uid != 0 || fail("root can't be confined; name an ordinary user")) &&
	       look_up_user(facts);
}

bool land_locally(struct landing *landing, const char *names, struct job *job)
{
	const struct site *site = &landing->node->site;
	const char *choice = choice_embed_files(site, names, landing->facts.uid);
	mode_t mask;
	bool landed;

	if (!choice || !choice_expand(site, choice, landing->kind == JOB_COMMAND ? "krsi run" : "krsi confine",
				      &landing->profiles))
		return false;
	if (landing->profiles.count > MAX_PROFILES)
		return fail("a job has at most %d profiles", MAX_PROFILES);
	mask = umask(077);
	landing->facts.node = node_name();
	landing->facts.knows_private_dirs = true;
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
