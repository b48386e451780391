/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/deliver.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/spool.h"
#include "enforce/locks.h"
#include "job/belongings.h"
#include "records/collect.h"
#include "records/kept.h"
#include "records/log_file.h"
#include "records/syslog.h"
#include "records/totals.h"
#include "util/files.h"

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : 0;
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

/* Returns false if the file must stay where it is. */
static bool postpone(const struct job *job, const char *path, const struct backlog *backlog, const char *destination)
{
	if (backlog_add(backlog, path))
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

static bool is_finished(const struct job *job)
{
	return job->phase == JOB_ENDED && !job->binding;
}

struct routes {
	bool log_works, spool_works;
};

/* Takes a job's journal, or its profiles. Returns false if the file must stay where it is. */
static bool deliver_file(const struct job *job, const char *path, struct routes *routes)
{
	off_t size = size_of(path);
	bool is_safe = true;

	if (!size)
		return true;
	if (job->accounting && !(routes->spool_works = spool_add(job->accounting, path))) {
		set_error("can't spool its records for accounting: %s", last_error());
		report_delay(job);
		is_safe = !is_finished(job) || postpone(job, path, &unspooled, "the accounting service");
	}
	/* One failure may have cost a whole deadline, so the rest wait. */
	if (routes->log_works && !(routes->log_works = log_file_update(job->log_dir, path)))
		report_delay(job);
	if (!routes->log_works && is_finished(job))
		is_safe &= postpone(job, path, &unlogged, "log_dir");
	/* That may have added a gap. */
	if (job->accounting && routes->spool_works && size_of(path) != size)
		spool_add(job->accounting, path);
	return is_safe;
}

/* One that fails here goes with the next job that has it, too. */
static bool deliver_profiles(const struct job *job, struct routes *routes)
{
	const char *path = kept_path(job);
	bool is_safe = deliver_file(job, path, routes);

	if (exists(path) && routes->log_works && routes->spool_works) {
		kept_note_sent(job);
		unlink(path);
	}
	return is_safe;
}

/* log_dir comes first, since only there does a repeat take no room. */
static bool carry_details(const struct job *job, const char *lines)
{
	bool is_carried =
		log_file_add(job->log_dir, lines) && (!job->accounting || spool_add_part(job->accounting, lines));
	struct error error = save_error();

	spool_flush();
	return is_carried || fail_again(error);
}

bool deliver_details(const struct job *job, int64_t deadline)
{
	/* The epilog moves the job's record. */
	if (details_deliver(job, carry_details, deadline) || !exists(job->directory))
		return true;
	alert("job %" PRId64 ": %s; its events wait in " DETAILS_DIR, job->id, last_error());
	return false;
}

void jobs_deliver(jobs list, enum details_time time)
{
	int64_t deadline = deadline_within(time);
	struct routes routes = {true, true};

	FOR_EACH(job, list) {
		bool is_safe = deliver_profiles(job, &routes);

		is_safe &= deliver_file(job, journal_path(job), &routes);
		if (job->phase == JOB_ENDED && routes.log_works)
			deliver_details(job, deadline);
		if (is_finished(job))
			job_remove_scratch(job);
		if (is_finished(job) && is_safe && !details_remain(job))
			remove_directory(job->directory);
	}
	if (list.count)
		deliver_waiting(routes.log_works ? list.items[list.count - 1].log_dir : NULL,
				routes.spool_works ? list.items[list.count - 1].accounting : NULL);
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
