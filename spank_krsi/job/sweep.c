/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "enforce/manifests.h"
#include "records/collect.h"
#include "records/logger.h"
#include "records/syslog.h"
#include "records/totals.h"
#include "site/controller.h"
#include "util/files.h"

/* A job with no cgroup yet may only be between its prolog and its first step. */
#define ASK_SLURM_AFTER (600LL * SECOND)
#define SQUEUE_TIMEOUT (5LL * SECOND)

static void free_binding(struct job *job, const struct pinned *pinned, uint32_t slot)
{
	if (slot)
		binding_free(pinned, slot);
	if (pinned->node) {
		manifests_trim(pinned);
		logger_protect(pinned, logger_pid());
	}
	if (job_has_runner(job) && job->cgroup)
		rmdir(job->cgroup);
	job->binding = 0;
}

void job_unbind(struct job *job)
{
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);

	if (slot)
		binding_close(&pinned, slot);
	free_binding(job, &pinned, slot);
}

static void count_in_totals(const struct reading *reading)
{
	struct totals totals = totals_read();

	totals_add(&totals, reading);
	totals_save(&totals);
}

static bool summarise(const struct job *job, const struct pinned *pinned, uint64_t lingering)
{
	OPEN_JOURNAL struct journal journal;
	struct reading reading;
	bool is_read, has_counts, is_saved, is_new = false;

	if (!journal_open(&journal, job, 0))
		return false;
	is_read = reading_take(&reading, job, pinned);
	has_counts = is_read && reading.counts.denied + reading.counts.audited;
	/* A refused job has counts only if its output files were denied. */
	if (!journal_last(&journal, "start") && !has_counts)
		return true;
	if (is_read)
		is_new = journal_add_summary(&journal, &reading, lingering);
	else if (!journal_last(&journal, "summary"))
		set_text(journal_add_overview(&journal, "gap"), "reason",
			 format("the counts are unknown: %s", last_error()));
	is_saved = journal_save(&journal);
	/* An earlier sweep may have been killed after it had done both. */
	if (is_new && has_counts && !lingering)
		count_in_totals(&reading);
	return is_saved;
}

/* Returns false if its counts must stay in the kernel for now. */
static bool write_summary(struct sweep *sweep, const struct job *job, const struct pinned *pinned, uint64_t lingering)
{
	if (!job->binding || job->kind == JOB_SELFTEST || summarise(job, pinned, lingering))
		return true;
	if (last_error_code() == ERROR_TIMED_OUT) {
		sweep->met_busy_journal |= same(job->directory, sweep->directory);
		return false;
	}
	alert("job %" PRId64 ": can't write its summary: %s", job->id, last_error());
	return true;
}

static void end_job(struct sweep *sweep, struct job *job)
{
	const char *retired = format(JOBS_DIR "/ended.%s", job->run);
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);
	bool is_named = same(job->directory, sweep->directory),
	     is_unreadable = !slot && last_error_code() != ERROR_NOT_LOADED;
	uint64_t lingering;

	if (is_unreadable && is_named)
		alert("job %" PRId64 ": its counts stay in the kernel: %s", job->id, last_error());
	/* Its own epilog may be waiting for the kernel to free those tasks. */
	if (!is_named && (is_unreadable || binding_tasks(&pinned, slot)))
		return;
	if (slot)
		binding_close(&pinned, slot);
	lingering = binding_tasks(&pinned, slot);
	if (!is_unreadable && write_summary(sweep, job, &pinned, lingering) && !lingering)
		free_binding(job, &pinned, slot);
	job->phase = JOB_ENDED;
	job_save(job);
	/* A requeued job will want the name. */
	if (rename(job->directory, retired) == 0)
		job->directory = retired;
	APPEND(sweep->ended, *job);
}

static bool has_its_cgroup(const struct job *job)
{
	return job->cgroup && cgroup_id(job->cgroup) == (uint64_t)job->cgroup_id;
}

/* Without an extern step, the cgroup also goes between steps. */
static bool only_slurm_knows(const struct job *job)
{
	return job->kind == JOB_SLURM && job->phase != JOB_PREPARING && job->phase != JOB_ENDED &&
	       wall_time() - job->last_seen >= ASK_SLURM_AFTER &&
	       (has_its_cgroup(job) ? cgroup_is_empty(job->cgroup) : !job->has_extern);
}

struct sweep sweep_prepare(const char *directory)
{
	int64_t deadline = deadline_in(SQUEUE_TIMEOUT);
	struct sweep sweep = {.directory = directory};
	jobs all = jobs_load();

	FOR_EACH(job, all) {
		strings nodes = {0};

		if (same(job->directory, directory) || !only_slurm_knows(job) || !time_left(deadline))
			continue;
		APPEND(sweep.asked, job->run);
		if (ask_job_nodes(job->id, SQUEUE_TIMEOUT, &nodes) ? !contains(nodes, job->node)
								   : last_error_code() == ERROR_NO_SUCH_JOB)
			APPEND(sweep.forgotten, job->run);
	}
	return sweep;
}

static bool is_gone(const struct sweep *sweep, const struct job *job)
{
	CLOSED int runner = job_has_runner(job) ? lock_file(job_file(job, RUNNER_LOCK), LOCK_EX, 0) : -1;

	if (job->phase == JOB_PREPARING || job->phase == JOB_ENDED)
		return true;
	if (job->kind != JOB_SLURM)
		return runner >= 0 || job->phase != JOB_CONFINED;
	return (job->has_extern && !has_its_cgroup(job)) ||
	       (contains(sweep->forgotten, job->run) && only_slurm_knows(job));
}

void sweep_run(struct sweep *sweep)
{
	strings names = list_directory(JOBS_DIR);
	struct job job;

	FOR_EACH(name, names) {
		const char *path = format(JOBS_DIR "/%s", *name);

		if (!job_load(&job, path)) {
			if (errno == ENOENT || same(path, sweep->directory))
				remove_directory(path);
		} else if (same(path, sweep->directory) || is_gone(sweep, &job)) {
			end_job(sweep, &job);
		} else if (contains(sweep->asked, job.run)) {
			job.last_seen = wall_time();
			job_save(&job);
		}
	}
}
