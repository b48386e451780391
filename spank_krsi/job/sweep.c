/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "enforce/locks.h"
#include "enforce/manifests.h"
#include "job/belongings.h"
#include "records/collect.h"
#include "records/logger.h"
#include "records/syslog.h"
#include "records/totals.h"
#include "site/controller.h"
#include "util/digest.h"
#include "util/files.h"

/* A job with no cgroup yet may only be between its prolog and its first step. */
#define ASK_SLURM_AFTER (600LL * SECOND)
#define SQUEUE_TIMEOUT (5LL * SECOND)
#define SAMPLE_SIZE 8
#define NOTE_RUN "note"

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

static void count_ending(const struct job *job)
{
	const char *journal = read_file(journal_path(job), MAX_JOURNAL_SIZE, NULL) ?: "";
	bool is_refused = has_record(journal, "refused"), has_gap = has_record(journal, "gap");
	struct totals totals;

	if (!is_refused && !has_gap)
		return;
	totals = totals_read();
	totals.refused_jobs += is_refused;
	totals.jobs_with_gaps += has_gap;
	totals_save(&totals);
}

/* Those that can't be moved count as missing. */
static void drain_details(const struct job *job, const struct pinned *pinned)
{
	uint32_t slot = job->binding ? binding_find(pinned, (uint64_t)job->binding) : 0;

	if (slot && evidence_waiting_details(pinned, slot) && !details_drain(pinned, slot, NULL, SECOND))
		alert("job %" PRId64 ": can't keep its last events: %s", job->id, last_error());
}

static bool summarise(const struct job *job, const struct pinned *pinned, uint64_t lingering)
{
	OPEN_JOURNAL struct journal journal;
	struct reading reading = {0};
	bool is_read, has_counts, is_saved, is_new = false;

	if (!journal_open(&journal, job, 0))
		return false;
	drain_details(job, pinned);
	is_read = !job->binding || reading_take(&reading, job, pinned);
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
	if (is_saved && is_new && has_counts && !lingering)
		count_in_totals(&reading);
	return is_saved;
}

/* Returns false if its counts must stay in the kernel for now. */
static bool write_summary(struct sweep *sweep, const struct job *job, const struct pinned *pinned, uint64_t lingering)
{
	bool is_exempt = job->phase == JOB_UNCONFINED && job->exempted.count;

	if (!(job->binding || is_exempt) || !job_is_recorded(job) || summarise(job, pinned, lingering))
		return true;
	if (!same(job->directory, sweep->directory))
		return false;
	if (last_error_code() == ERROR_TIMED_OUT)
		sweep->met_busy_journal = true;
	else
		alert("job %" PRId64 ": its counts stay in the kernel until its summary can be written: %s", job->id,
		      last_error());
	return false;
}

static void end_run(struct sweep *sweep, struct job *job, bool is_named)
{
	const char *retired = format(JOBS_DIR "/" ENDED_PREFIX "%s", job->run);
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);
	bool is_unreadable = !slot && last_error_code() != ERROR_NOT_LOADED;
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
	/* Later, the name may be a requeued job's. */
	if (job->phase != JOB_ENDED && !job->joins)
		job_withdraw_choice(job);
	if (job->phase != JOB_ENDED)
		count_ending(job);
	job->phase = JOB_ENDED;
	job_save(job);
	/* A requeued job will want the name. */
	if (rename(job->directory, retired) == 0)
		job->directory = retired;
	APPEND(sweep->ended, *job);
}

static void end_job(struct sweep *sweep, struct job *job)
{
	bool is_named = same(job->directory, sweep->directory);
	jobs all = job_with_companions(job);

	FOR_EACH(run, all)
		end_run(sweep, run, is_named);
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

void sweep_named(struct sweep *sweep)
{
	struct job job;

	if (job_load(&job, sweep->directory))
		end_job(sweep, &job);
	else
		remove_directory(sweep->directory);
}

/* Without the node's lock, a job that is only being made looks gone too. */
static bool is_gone(const struct job *job)
{
	if (job->phase == JOB_PREPARING || job->phase == JOB_ENDED)
		return true;
	if (job->kind == JOB_SLURM)
		return job->has_extern && !has_its_cgroup(job);
	if (job->phase == JOB_CONFINED && job_has_runner(job)) {
		CLOSED int runner = lock_file(job_file(job, RUNNER_LOCK), LOCK_EX, 0);

		return runner >= 0;
	}
	return job->phase != JOB_CONFINED;
}

static bool slurm_has_forgotten(const struct job *job)
{
	strings nodes = {0};

	return ask_job_nodes(job->id, SQUEUE_TIMEOUT, &nodes) ? !contains(nodes, job->node)
							      : last_error_code() == ERROR_NO_SUCH_JOB;
}

/* Of a job that has only a note, its directory's name and time are all that is known. */
static bool load_record_or_note(struct job *job, const char *path)
{
	const char *node = strchr(basename(path), '@');
	struct stat status;

	if (job_load(job, path))
		return true;
	if (errno != ENOENT)
		return false;
	if (node && job_has_note(path) && stat(path, &status) == 0) {
		*job = (struct job){.directory = path, .phase = JOB_UNCONFINED, .run = NOTE_RUN, .node = node + 1};
		job->id = strtoll(basename(path), NULL, 10);
		job->last_seen = status.st_mtime * SECOND;
		return true;
	}
	errno = ENOENT;
	return false;
}

/* `asked` is the run that Slurm was asked about, if any. */
static bool sweep_under_lock(struct sweep *sweep, const char *path, const char *asked, bool is_forgotten)
{
	CLOSED int lock = node_lock();
	struct job job;

	if (lock < 0)
		return false;
	if (!load_record_or_note(&job, path)) {
		if (errno == ENOENT)
			remove_directory(path);
	} else if (same(job.run, NOTE_RUN)) {
		if (is_forgotten && same(asked, job.run) && only_slurm_knows(&job))
			remove_directory(path);
		else if (same(asked, job.run))
			utimes(path, NULL);
	} else if (is_gone(&job) || (is_forgotten && same(asked, job.run) && only_slurm_knows(&job))) {
		end_job(sweep, &job);
	} else if (same(asked, job.run)) {
		job.last_seen = wall_time();
		job_save(&job);
	}
	return true;
}

/* Some at random of those that have ended and must wait, and as many of the rest. */
static strings choose_records(size_t most)
{
	OPEN_DIRECTORY DIR *directory = opendir(JOBS_DIR);
	unsigned seed = (unsigned)random_id();
	strings chosen[2] = {0};
	size_t seen[2] = {0};

	for (const char *name; (name = next_name(directory));) {
		bool is_running = !after_prefix(name, ENDED_PREFIX);
		size_t at =
			seen[is_running]++ < most ? chosen[is_running].count : (size_t)rand_r(&seed) % seen[is_running];

		if (at == chosen[is_running].count && at < most)
			APPEND(chosen[is_running], NULL);
		if (at < most)
			chosen[is_running].items[at] = format(JOBS_DIR "/%s", name);
	}
	FOR_EACH(path, chosen[true])
		APPEND(chosen[false], *path);
	return chosen[false];
}

bool sweep_others(struct sweep *sweep, enum sweep_reach reach)
{
	strings paths = choose_records(reach == SWEEP_SOME ? SAMPLE_SIZE : SIZE_MAX);
	int64_t asking_ends = deadline_within(SQUEUE_TIMEOUT);
	size_t before = sweep->ended.count;
	bool has_had_lock = false;

	FOR_EACH(path, paths) {
		struct job job;
		bool is_loaded = load_record_or_note(&job, *path),
		     may_be_gone = is_loaded ? is_gone(&job) : errno == ENOENT,
		     asks = is_loaded && !may_be_gone && only_slurm_knows(&job) && time_left(asking_ends);

		if (!may_be_gone && !asks)
			continue;
		if (has_had_lock)
			let_others_lock();
		if (!sweep_under_lock(sweep, *path, asks ? job.run : NULL, asks && slurm_has_forgotten(&job)))
			return false;
		has_had_lock = true;
		if (reach == SWEEP_UNTIL_ROOM && sweep->ended.count - before >= SAMPLE_SIZE)
			break;
	}
	return true;
}
