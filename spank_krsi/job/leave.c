/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/leave.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "accounting/spool.h"
#include "enforce/binding.h"
#include "enforce/locks.h"
#include "job/sweep.h"
#include "records/journal.h"
#include "records/log_file.h"
#include "records/syslog.h"
#include "util/clock.h"
#include "util/files.h"

/* The kernel frees a task a little after it is reaped. */
#define TASK_FREEING_TIME (3LL * SECOND)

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
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);

	while (binding_tasks(&pinned, slot) && poll_again(deadline))
		continue;
}

static bool sweep_under_lock(struct sweep *sweep)
{
	CLOSED int lock = node_lock();

	if (lock >= 0)
		sweep_run(sweep);
	return lock >= 0;
}

/* Returns true once the journal of this run, which has ended but still has its binding, is free. */
static bool await_journal(jobs ended, const char *run, int64_t deadline, struct sweep *again)
{
	FOR_EACH(job, ended) {
		if (same(job->run, run) && job->binding) {
			OPEN_JOURNAL struct journal journal;

			*again = (struct sweep){.directory = job->directory};
			if (journal_open(&journal, job, time_left(deadline)) && time_left(deadline))
				return true;
			alert("job %" PRId64 ": a later job's prolog or epilog will write its summary, since another "
			      "process holds its journal; is krsid stopped?",
			      job->id);
		}
	}
	return false;
}

bool job_leave(const char *directory)
{
	struct sweep sweep = sweep_prepare(directory);
	struct job job = {0};
	int64_t deadline;
	jobs ended;

	if (directory && job_load(&job, directory))
		await_tasks(&job);
	deadline = deadline_in(JOURNAL_TIMEOUT);
	do {
		if (!sweep_under_lock(&sweep))
			return false;
		jobs_deliver(ended = sweep.ended);
	} while (sweep.met_busy_journal && await_journal(ended, job.run, deadline, &sweep));
	return true;
}
