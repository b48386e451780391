#include "job/step.h"

#include <inttypes.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "job/land.h"
#include "policy/library.h"
#include "records/collect.h"
#include "records/syslog.h"
#include "util/files.h"

static bool own_step_cgroups(struct step_cgroups *cgroups)
{
	const char *directory = own_cgroup();

	return directory && find_step_cgroups(directory, cgroups);
}

bool step_find_job(int64_t id, struct job *job)
{
	strings names = list_directory(JOBS_DIR), nodes = {0};
	const char *prefix = format("%" PRId64 "@", id), *node = NULL;
	struct step_cgroups cgroups;

	*job = (struct job){0};
	FOR_EACH(name, names)
		if (after_prefix(*name, prefix))
			APPEND(nodes, after_prefix(*name, prefix));
	FOR_EACH(candidate, nodes)
		if (nodes.count == 1 ||
		    (own_step_cgroups(&cgroups) && same(cgroups.scope, format("%s_slurmstepd.scope", *candidate))))
			node = *candidate;
	if (node && job_load(job, job_directory(id, node)) && job->phase != JOB_PREPARING && job->phase != JOB_ENDED)
		return true;
	*job = (struct job){0};
	return false;
}

static bool site_enforces(const struct site *site)
{
	struct profile profile;
	strings names = {0};

	if (site->default_profile)
		APPEND(names, site->default_profile);
	FOR_EACH(requirement, site->requirements)
		add_once(&names, requirement->profile);
	FOR_EACH(name, names)
		if (site->audit_mode != SET_ON &&
		    (!library_read(site, *name, &profile) || profile.audit_mode != SET_ON))
			return true;
	return false;
}

static bool admit_without_record(const struct step *step)
{
	struct node node;

	if ((!step->choice || same(step->choice, "none")) &&
	    (step->uid == 0 || (node_configure(&node, step->arguments, false) && !site_enforces(&node.site))))
		return true;
	return fail("job %" PRId64 " has no policy record on this node, so it can't be confined; submit it again. "
		    "If this repeats, ask your administrators to run krsi doctor here",
		    step->job_id);
}

static bool check_choice(const struct step *step, const struct job *job)
{
	json_t *name;
	size_t index;

	if (!step->choice || same(step->choice, job->choice))
		return true;
	json_array_foreach(job->step_choices, index, name)
		if (same(json_string_value(name), step->choice))
			return true;
	return fail("this step asks for policy '%.80s', but job %" PRId64
		    " has %s; a job has one policy, so give --krsi-policy to sbatch or salloc",
		    step->choice, job->id,
		    json_array_size(job->profiles) ? format("'%s'", profile_names(job->profiles)) : "none");
}

static bool bind_cgroup(const struct job *job)
{
	OPEN_BUILD struct build build;
	uint32_t slot = build_open(&build, job->build) ? binding_find(&build, (uint64_t)job->binding) : 0;

	return slot ? binding_add_cgroup(&build, slot, (uint64_t)job->cgroup_id)
		    : fail("its policy is no longer in the kernel");
}

static bool enforces(const struct job *job)
{
	json_t *profile;
	size_t index;

	json_array_foreach(job->profiles, index, profile)
		if (!same(get_text(profile, "mode"), "audit"))
			return true;
	return false;
}

static void record_gap(const struct job *job, const char *reason)
{
	OPEN_JOURNAL struct journal journal;

	if (journal_open(&journal, job) && !journal_last(&journal, "gap")) {
		set_text(journal_add_overview(&journal, "gap"), "reason", reason);
		journal_save(&journal);
	}
}

static bool bind_step(const struct step *step, struct job *job)
{
	struct step_cgroups cgroups;
	struct job before = *job;

	if (!own_step_cgroups(&cgroups))
		return false;
	job->cgroup = cgroups.job;
	job->cgroup_id = (int64_t)cgroup_id(cgroups.job);
	job->has_extern |= same(step->name, "extern");
	job->has_batch |= same(step->name, "batch");
	job->alias = job->alias ? job->alias : step->alias;
	if (job->cgroup_id != before.cgroup_id || job->has_extern != before.has_extern ||
	    job->has_batch != before.has_batch)
		job_save(job);
	/* No callback of ours sees the ssh sessions that the extern step adopts. */
	if (job->phase == JOB_REFUSED && same(step->name, "extern"))
		return job_bar(job, cgroup_id(cgroups.step));
	return job->phase != JOB_CONFINED || bind_cgroup(job);
}

bool step_admit(const struct step *step, struct job *job)
{
	CLOSED int lock = node_lock();
	const char *problem;

	if (lock < 0 || !step_find_job(step->job_id, job) || job->uid != step->uid) {
		*job = (struct job){0};
		return admit_without_record(step);
	}
	problem = bind_step(step, job) ? NULL : format("%s", last_error());
	if (job->phase == JOB_REFUSED)
		return (same(step->name, "extern") && !problem) ||
		       fail("job %" PRId64 " is refused: %s", job->id, job->reason);
	if (problem && job->phase == JOB_CONFINED) {
		alert("can't bind job %" PRId64 ": %s", job->id, problem);
		if (enforces(job))
			return fail("can't confine job %" PRId64 ": %s", job->id, problem);
		record_gap(job, format("step %s was not audited: %s", step->name, problem));
	}
	return check_choice(step, job);
}
