#include "job/leave.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/spool.h"
#include "enforce/cgroup.h"
#include "job/node.h"
#include "records/collect.h"
#include "records/log_file.h"
#include "records/logger.h"
#include "records/syslog.h"
#include "util/errand.h"
#include "util/files.h"

/* The kernel frees a task a little after it is reaped. */
#define TASK_FREEING_TIME (3LL * SECOND)
/* A job with no cgroup yet may only be between its prolog and its first step. */
#define ASK_SLURM_AFTER (600LL * SECOND)
#define SQUEUE_TIMEOUT (5LL * SECOND)

static uint64_t live_tasks(const struct build *build, uint32_t slot)
{
	return slot ? __atomic_load_n(&build_slot(build, slot)->head.tasks, __ATOMIC_ACQUIRE) : 0;
}

static void free_binding(struct job *job, const struct build *build, uint32_t slot)
{
	if (slot)
		binding_free(build, slot);
	if (build->node) {
		manifests_trim(build);
		logger_protect(build, logger_pid());
	}
	if (job_has_runner(job) && job->cgroup)
		rmdir(job->cgroup);
	job->binding = 0;
}

void job_unbind(struct job *job)
{
	OPEN_BUILD struct build build;
	uint32_t slot = build_open(&build, job->build) ? binding_find(&build, (uint64_t)job->binding) : 0;

	if (slot)
		binding_close(&build, slot);
	free_binding(job, &build, slot);
}

static void count_in_totals(const json_t *summary)
{
	json_t *totals = totals_read();

	totals_add(totals, json_object_get(summary, "rules"), get_number(summary, "undetailed"));
	write_state(TOTALS_FILE, totals, 0644);
}

static bool summarise(const struct job *job, const struct build *build, uint64_t lingering)
{
	OPEN_JOURNAL struct journal journal;
	struct reading reading;
	bool is_read;

	if (!journal_open(&journal, job))
		return false;
	is_read = reading_take(&reading, job, build);
	/* A refused job has counts only if its output files were denied. */
	if (!journal_last(&journal, "start") && !(is_read && reading.denied + reading.audited))
		return true;
	if (is_read) {
		journal_add_summary(&journal, &reading, lingering);
		if (!lingering && reading.denied + reading.audited)
			count_in_totals(journal_last(&journal, "summary"));
	} else if (!journal_last(&journal, "summary")) {
		set_text(journal_add_overview(&journal, "gap"), "reason",
			 format("the counts are unknown: %s", last_error()));
	}
	return journal_save(&journal);
}

/* Returns true if there is anything new to deliver. */
static bool end_job(struct job *job, bool is_named)
{
	const char *retired = format(JOBS_DIR "/ended.%s", job->run);
	OPEN_BUILD struct build build = {0};
	uint32_t slot =
		job->binding && build_open(&build, job->build) ? binding_find(&build, (uint64_t)job->binding) : 0;
	uint64_t lingering;

	/* Its own epilog may be waiting for the kernel to free those tasks. */
	if (!is_named && live_tasks(&build, slot))
		return false;
	if (slot)
		binding_close(&build, slot);
	lingering = live_tasks(&build, slot);
	if (job->binding && job->kind != JOB_SELFTEST && !summarise(job, &build, lingering))
		alert("job %" PRId64 ": can't write its summary: %s", job->id, last_error());
	if (!lingering)
		free_binding(job, &build, slot);
	job->phase = JOB_ENDED;
	job_save(job);
	/* A requeued job will want the name. */
	if (rename(job->directory, retired) == 0)
		job->directory = retired;
	return true;
}

static bool slurm_has_forgotten(struct job *job)
{
	const char *nodes;
	strings names = {0};

	if (wall_time() - job->last_seen < ASK_SLURM_AFTER)
		return false;
	job->last_seen = wall_time();
	job_save(job);
	nodes = run_slurm_command((const char *[]){"squeue", "-ah", "-o%N", format("-j%" PRId64, job->id), NULL},
				  SQUEUE_TIMEOUT);
	if (!nodes)
		return strstr(last_error(), "Invalid job id");
	return hostlist_expand(nodes, &names) && !contains(names, job->node);
}

static bool is_gone(struct job *job, int64_t asking_deadline)
{
	CLOSED int runner = job_has_runner(job) ? lock_file(job_file(job, RUNNER_LOCK), false) : -1;

	if (job->phase == JOB_PREPARING || job->phase == JOB_ENDED)
		return true;
	if (job->kind != JOB_SLURM)
		return runner >= 0 || job->phase != JOB_CONFINED;
	if (job->cgroup && cgroup_id(job->cgroup) == (uint64_t)job->cgroup_id)
		return wall_time() - job->last_seen >= ASK_SLURM_AFTER && cgroup_is_empty(job->cgroup) &&
		       time_left(asking_deadline) && slurm_has_forgotten(job);
	/* Without an extern step, the cgroup also goes between steps. */
	return job->has_extern || (time_left(asking_deadline) && slurm_has_forgotten(job));
}

void jobs_sweep(const char *directory, jobs *ended)
{
	int64_t asking_deadline = deadline_in(SQUEUE_TIMEOUT);
	strings names = list_directory(JOBS_DIR);
	struct job job;

	FOR_EACH(name, names) {
		const char *path = format(JOBS_DIR "/%s", *name);

		if (!job_load(&job, path)) {
			if (errno == ENOENT || same(path, directory))
				remove_directory(path);
		} else if ((same(path, directory) || is_gone(&job, asking_deadline)) &&
			   end_job(&job, same(path, directory))) {
			APPEND(*ended, job);
		}
	}
}

static bool has_records(const struct job *job)
{
	struct stat status;

	return stat(journal_path(job), &status) == 0 && status.st_size;
}

void jobs_deliver(jobs list)
{
	bool log_works = true;

	FOR_EACH(job, list) {
		bool is_finished = job->phase == JOB_ENDED && !job->binding;

		if (has_records(job)) {
			if (!spool_add(job))
				alert("job %" PRId64 ": can't spool its records for accounting: %s", job->id,
				      last_error());
			/* One failure may have cost a whole deadline, so the rest wait. */
			if (log_works && !(log_works = log_file_update(job->log_dir, journal_path(job))))
				alert("job %" PRId64 ": %s; they are kept in " RUN_DIR " until it works", job->id,
				      last_error());
			if (!log_works && is_finished)
				log_file_postpone(job);
		}
		if (is_finished)
			remove_directory(job->directory);
	}
	if (list.count && log_works)
		log_file_retry(list.items[list.count - 1].log_dir);
	spool_flush();
}

static void await_tasks(const struct job *job)
{
	int64_t deadline = deadline_in(TASK_FREEING_TIME);
	OPEN_BUILD struct build build = {0};
	uint32_t slot =
		job->binding && build_open(&build, job->build) ? binding_find(&build, (uint64_t)job->binding) : 0;

	while (live_tasks(&build, slot) && poll_again(deadline))
		continue;
}

bool job_leave(const char *directory, bool keep_loaded)
{
	struct job job;
	jobs ended = {0};
	int lock;

	if (job_load(&job, directory))
		await_tasks(&job);
	if ((lock = node_lock()) < 0)
		return false;
	jobs_sweep(directory, &ended);
	builds_trim(keep_loaded);
	close(lock);
	jobs_deliver(ended);
	return true;
}
