/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/deliver.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "accounting/spool.h"
#include "enforce/locks.h"
#include "job/belongings.h"
#include "records/collect.h"
#include "records/log_file.h"
#include "records/syslog.h"
#include "records/totals.h"
#include "util/files.h"

static off_t journal_size(const struct job *job)
{
	struct stat status;

	return stat(journal_path(job), &status) == 0 ? status.st_size : 0;
}

static void count_loss(void)
{
	CLOSED int lock = node_lock();
	struct totals totals = totals_read();

	totals.lost_reports++;
	if (lock >= 0)
		totals_save(&totals);
}

static void record_loss(const struct job *job, const char *reason)
{
	OPEN_JOURNAL struct journal journal;

	alert("job %" PRId64 ": %s", job->id, reason);
	if (journal_open(&journal, job, JOURNAL_TIMEOUT)) {
		set_text(journal_add_overview(&journal, "gap"), "reason", reason);
		journal_save(&journal);
	}
}

/* Returns false if the journal must stay where it is. */
static bool postpone(const struct job *job, const struct backlog *backlog, const char *destination)
{
	if (backlog_add(backlog, journal_path(job)))
		return true;
	if (last_error_code() == ERROR_NO_SPACE)
		return false;
	record_loss(job, format("its records could not wait for %s, and are not there: %s", destination, last_error()));
	count_loss();
	return true;
}

static void report_delay(const struct job *job)
{
	alert("job %" PRId64 ": %s; they are kept in " RUN_DIR " until it works", job->id, last_error());
}

void jobs_deliver(jobs list)
{
	bool log_works = true, spool_works = true;

	FOR_EACH(job, list) {
		bool is_finished = job->phase == JOB_ENDED && !job->binding, is_safe = true;
		off_t size = journal_size(job);

		if (size) {
			if (job->accounting && !(spool_works = spool_add(job->accounting, journal_path(job)))) {
				set_error("can't spool its records for accounting: %s", last_error());
				report_delay(job);
				is_safe = !is_finished || postpone(job, &unspooled, "the accounting service");
			}
			/* One failure may have cost a whole deadline, so the rest wait. */
			if (log_works && !(log_works = log_file_update(job->log_dir, journal_path(job))))
				report_delay(job);
			if (!log_works && is_finished)
				is_safe &= postpone(job, &unlogged, "log_dir");
			/* That may have added a gap. */
			if (job->accounting && spool_works && journal_size(job) != size)
				spool_add(job->accounting, journal_path(job));
		}
		if (is_finished)
			job_remove_scratch(job);
		if (is_finished && is_safe)
			remove_directory(job->directory);
	}
	if (list.count)
		deliver_waiting(log_works ? list.items[list.count - 1].log_dir : NULL,
				spool_works ? list.items[list.count - 1].accounting : NULL);
	else
		spool_flush();
}

void deliver_waiting(const char *log_dir, const char *accounting)
{
	if (log_dir)
		backlog_retry(&unlogged, log_file_update, log_dir);
	if (accounting)
		backlog_retry(&unspooled, spool_add, accounting);
	spool_flush();
}
