/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/running.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "enforce/cgroup.h"
#include "enforce/locks.h"
#include "job/land.h"
#include "site/controller.h"
#include "site/hostlist.h"
#include "util/files.h"

#define SQUEUE_TIMEOUT (10LL * SECOND)
#define RECORD_LOCK RUN_DIR "/record.lock"
#define RECORD_TIMEOUT (120LL * SECOND)

jobs running_records(int64_t id)
{
	strings names = list_directory(JOBS_DIR);
	jobs found = {0};
	struct job job;

	FOR_EACH(name, names) {
		const char *directory = format(JOBS_DIR "/%s", *name);

		if (after_prefix(*name, format("%" PRId64 "@", id)) && job_load(&job, directory) &&
		    !job_has_note(directory) && job.phase != JOB_PREPARING)
			APPEND(found, job);
	}
	return found;
}

static const char *field_of(int64_t id, const char *field)
{
	const char *value = ask_job_field(id, field, SQUEUE_TIMEOUT);

	return value && *value ? value : NULL;
}

static bool ask_about(int64_t id, struct slurm_job *job, struct job_facts *facts)
{
	slurm_jobs found = {0};

	if (!ask_jobs(format("%" PRId64, id), SQUEUE_TIMEOUT, &found))
		return false;
	FOR_EACH(one, found) {
		if (one->id != id)
			continue;
		*job = *one;
		*facts = (struct job_facts){.id = (uint64_t)id,
					    .uid = job->uid,
					    .user = field_of(id, "UserName"),
					    .account = field_of(id, "Account"),
					    .partition = field_of(id, "Partition"),
					    .workdir = field_of(id, "WorkDir"),
					    .het_id = field_of(id, "HetJobID"),
					    .node_list = job->node_list};
		return true;
	}
	return fail_as(ERROR_NO_SUCH_JOB, "it has ended");
}

static const char *own_name_among(const char *node_list)
{
	const char *aliases = run_slurm_command((const char *[]){"scontrol", "show", "aliases", NULL}, SQUEUE_TIMEOUT);
	strings names = words(aliases ?: "", " \n"), nodes = {0};

	hostlist_expand(node_list, &nodes);
	FOR_EACH(name, names)
		if (contains(nodes, *name))
			return *name;
	return node_name();
}

static bool save_cgroup(struct job *job, const char *cgroup)
{
	CLOSED int lock = node_lock();

	if (lock < 0 || !job_load(job, job->directory))
		return false;
	job->cgroup = cgroup;
	job->cgroup_id = (int64_t)cgroup_id(cgroup);
	return job_save(job);
}

static bool land_once(struct landing *landing, struct job *job, const char *cgroup)
{
	CLOSED int lock = make_trusted_directory(RUN_DIR, 0755) ? lock_file(RECORD_LOCK, LOCK_EX, RECORD_TIMEOUT) : -1;
	const char *directory = job_directory((int64_t)landing->facts.id, landing->facts.node);
	enum job_note note = job_read_note(directory, landing->facts.uid);

	if (lock < 0)
		return false;
	if (note == NOTE_REFUSED)
		return fail("it was refused, and runs nothing");
	/* Another order may have made one by now, and landing again would end it. */
	if (note == NOTE_NONE && !job_load(job, directory) && errno != ENOENT)
		return fail_within("%s", "can't read its record");
	if (job->run && job->uid == landing->facts.uid && job->restart == landing->restart &&
	    job->phase != JOB_PREPARING)
		return true;
	landing->is_unvetted = note == NOTE_NONE;
	return job_land_planned(landing, job, &(struct plan){0}) && save_cgroup(job, cgroup);
}

bool running_make_record(struct job *job, const struct node *node, int64_t id)
{
	const char *cgroup = find_job_cgroup(id);
	struct landing landing = {.node = node};
	struct slurm_job known;

	if (!cgroup)
		return fail_as(ERROR_NO_SUCH_JOB, "it is not running on this node");
	if (!ask_about(id, &known, &landing.facts))
		return false;
	landing.restart = known.restart;
	landing.facts.node = own_name_among(known.node_list);
	*job = (struct job){0};
	return land_once(&landing, job, cgroup);
}

void running_complete_facts(struct job *job)
{
	struct slurm_job known;
	struct job_facts facts;

	if (job->kind == JOB_SLURM && !job->node_list && ask_about(job->id, &known, &facts)) {
		job->node_list = facts.node_list;
		job->het_id = facts.het_id;
		job->workdir = facts.workdir;
	}
}

/* The job's record names the companion first, so that its epilog finds whatever is left half-made. */
static bool make_companion(struct job *companion, const struct job *job, const char *directory)
{
	CLOSED int lock = node_lock();
	struct job now;

	if (lock < 0)
		return false;
	if (!job_load(&now, job->directory) || !same(now.run, job->run))
		return fail_as(ERROR_NO_SUCH_JOB, "it has ended");
	add_once(&now.companions, directory);
	*companion = now;
	companion->directory = directory;
	companion->run = format("%016" PRIx64, random_id());
	companion->joins = job->run;
	companion->phase = JOB_UNCONFINED;
	companion->started = wall_time();
	companion->profiles = companion->exempted = (selection){0};
	companion->companions = companion->warnings = (strings){0};
	companion->build_id = companion->replaces = companion->scratch = companion->edits = NULL;
	companion->binding = companion->details = 0;
	companion->is_quarantined = false;
	mkdir(directory, 0700);
	return job_save(&now) && job_save(companion);
}

bool running_changeable(struct job *changeable, const struct job *job)
{
	const char *directory = format(JOBS_DIR "/beside.%s.%s", job->run, this_build_id);

	*changeable = *job;
	if (job->phase == JOB_UNCONFINED || same(job->build_id, this_build_id))
		return true;
	if (job->kind != JOB_SLURM)
		return fail("another release confined it");
	return job_load(changeable, directory) || make_companion(changeable, job, directory);
}
