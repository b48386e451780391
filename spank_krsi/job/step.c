/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/step.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "enforce/locks.h"
#include "job/belongings.h"
#include "job/land.h"
#include "job/reconsider.h"
#include "records/collect.h"
#include "records/syslog.h"
#include "site/choice.h"
#include "util/files.h"

static bool own_step_cgroups(struct step_cgroups *cgroups)
{
	const char *directory = own_cgroup();

	return directory && find_step_cgroups(directory, cgroups);
}

/* Sets it to NULL if there is none. */
static bool find_directory(int64_t id, const char **directory)
{
	struct step_cgroups cgroups;
	glob_t found = {0};
	int result = glob(format(JOBS_DIR "/%" PRId64 "@*", id), GLOB_ERR, NULL, &found);

	*directory = NULL;
	if (result != 0 && result != GLOB_NOMATCH && errno != ENOENT)
		return fail(JOBS_DIR ": %m");
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (found.gl_pathc == 1 ||
		    (own_step_cgroups(&cgroups) &&
		     same(cgroups.scope, format("%s_slurmstepd.scope", strchr(found.gl_pathv[i], '@') + 1))))
			*directory = format("%s", found.gl_pathv[i]);
	globfree(&found);
	return true;
}

bool step_find_job(int64_t id, struct job *job)
{
	const char *directory;

	if (!find_directory(id, &directory) || (directory && !job_load(job, directory)))
		return false;
	if (directory && job_has_note(directory))
		directory = NULL;
	errno = ENOENT;
	return directory && job->phase != JOB_PREPARING && job->phase != JOB_ENDED;
}

/* Whether the step's choice enforces, or with `by_site` any profile that the site could impose. */
static bool may_enforce(const struct step *step, bool by_site)
{
	selection chosen = {0};
	struct node node;

	if (!node_configure(&node, step->arguments))
		return true;
	node_check_library(&node);
	if (!by_site && !choice_expand(&node.site, step->choice, "", &chosen))
		return true;
	return selection_enforces(
		selection_read_modes(&node.site, by_site ? site_imposed_profiles(&node.site) : chosen));
}

static bool admit_without_record(const struct step *step)
{
	const char *directory;
	enum job_note note =
		find_directory(step->job_id, &directory) && directory ? job_read_note(directory, step->uid) : NOTE_NONE;
	bool chooses = step->choice && !same(step->choice, "none");

	if (note == NOTE_UNCONFINED ? (!chooses || !may_enforce(step, false)) && !groups_may_require_policy(step)
				    : note == NOTE_NONE && !chooses && (step->uid == 0 || !may_enforce(step, true)))
		return true;
	return fail("job %" PRId64 " has no policy record on this node%s, so it can't be confined; submit it again. "
		    "If this repeats, ask your administrators to run krsi doctor here",
		    step->job_id, note == NOTE_NONE ? "" : " (" RUN_DIR " was full or busy)");
}

static bool check_choice(const struct step *step, const struct job *job)
{
	if (!step->choice || same(step->choice, job->choice) || contains(job->step_choices, step->choice))
		return true;
	return fail("this step asks for policy '%.80s', but job %" PRId64
		    " has %s; a job has one policy, so give --krsi-policy to sbatch or salloc",
		    choice_label(step->choice), job->id,
		    job->profiles.count ? format("'%s'", selection_names(job->profiles)) : "none");
}

static bool bind_cgroup(const struct job *job, bool has_moved)
{
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);

	/* Without an extern step, each step makes the job's cgroup anew. */
	if (slot && has_moved)
		binding_close(&pinned, slot);
	if (!slot && last_error_code() == ERROR_NOT_LOADED)
		return fail("its policy is no longer in the kernel");
	if (!slot || job->phase == JOB_REFUSED)
		return slot && binding_add_cgroup(&pinned, slot, (uint64_t)job->cgroup_id);
	return check_marks_have_room(&pinned) && binding_add_cgroup(&pinned, slot, (uint64_t)job->cgroup_id) &&
	       check_share_of_tasks(&pinned, slot);
}

static void record_gap(const struct job *job, const char *reason)
{
	OPEN_JOURNAL struct journal journal;

	if (journal_open(&journal, job, JOURNAL_TIMEOUT) && !journal_last(&journal, "gap")) {
		set_text(journal_add_overview(&journal, "gap"), "reason", reason);
		journal_save(&journal);
	}
}

/* Most steps change nothing, and so need no lock: they run under the job's limits, and could hold it long. */
static bool note_step(const struct step *step, struct job *job, const char *cgroup)
{
	bool is_extern = same(step->name, "extern"), is_batch = same(step->name, "batch");
	bool is_known = job->cgroup_id == (int64_t)cgroup_id(cgroup) && !is_extern && !is_batch;
	CLOSED int lock = is_known ? -1 : node_lock();
	bool has_moved, is_new;
	jobs all;

	if (!is_known && (lock < 0 || !job_load(job, job->directory)))
		return false;
	has_moved = job->cgroup_id && job->cgroup_id != (int64_t)cgroup_id(cgroup);
	is_new = !same(job->cgroup, cgroup);
	job->cgroup = cgroup;
	job->cgroup_id = (int64_t)cgroup_id(cgroup);
	job->has_extern |= is_extern;
	job->has_batch |= is_batch;
	job->alias = job->alias ? job->alias : step->alias;
	job->slurm_gids = job->slurm_gids.count ? job->slurm_gids : step->gids;
	if (!is_known && job_save(job) && is_new)
		job_publish_choice(job);
	all = job_with_companions(job);
	FOR_EACH(run, all) {
		run->cgroup_id = job->cgroup_id;
		if (run->binding && !bind_cgroup(run, has_moved))
			return false;
	}
	return true;
}

static bool find_for_step(const struct step *step, struct job *job)
{
	if (!step_find_job(step->job_id, job))
		return false;
	if (!same(step->name, "extern") || job->uid != step->uid || job->cgroup_id ||
	    !(job->awaits_user || job->goes_by_groups))
		return true;
	if (!job_reconsider(step, job))
		alert("job %" PRId64 ": %s", step->job_id, last_error());
	return step_find_job(step->job_id, job);
}

bool step_admit(const struct step *step, struct job *job)
{
	struct step_cgroups cgroups;
	const char *problem;
	struct job found;
	bool is_extern = same(step->name, "extern");

	*job = (struct job){0};
	if (step->uid == (uid_t)-1 || !step->job_id)
		return fail("Slurm didn't say which job this step is of, or whose, so it can't be confined");
	if (!find_for_step(step, &found))
		return errno == ENOENT ? admit_without_record(step)
				       : fail_within("can't read the policy of job %" PRId64, step->job_id);
	if (found.uid != step->uid)
		return admit_without_record(step);
	*job = found;
	/* No callback of ours sees the ssh sessions that the extern step adopts. */
	problem = job->phase != JOB_REFUSED || !is_extern || job_bind_refused(job) ? NULL : save_error().message;
	if (!own_step_cgroups(&cgroups) || !note_step(step, job, cgroups.job))
		problem = save_error().message;
	if (!job->run)
		*job = found;
	if (job->phase == JOB_REFUSED)
		return (is_extern && !problem) || fail("job %" PRId64 " is refused: %s", job->id, job->reason);
	if (job->is_unvetted && !admit_without_record(step))
		return false;
	if (problem && (job->phase == JOB_CONFINED || job->companions.count)) {
		alert("can't bind job %" PRId64 ": %s", job->id, problem);
		if (selection_enforces(job->profiles) || job->is_quarantined || job->companions.count)
			return fail("can't confine job %" PRId64 ": %s", job->id, problem);
		record_gap(job, format("step %s was not audited: %s", step->name, problem));
	}
	return (job->has_extern || check_policy_stands(step, job) ||
		fail_within("can't confine job %" PRId64, job->id)) &&
	       check_choice(step, job);
}
