/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node logger: writes records as events happen. No count depends on it; the epilog writes what it missed. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/spool.h"
#include "enforce/binding.h"
#include "enforce/locks.h"
#include "job/deliver.h"
#include "krsid/alerting.h"
#include "krsid/progress.h"
#include "krsid/watcher.h"
#include "records/alerts.h"
#include "records/collect.h"
#include "records/log_file.h"
#include "records/logger.h"
#include "records/syslog.h"
#include "util/clock.h"
#include "util/files.h"

#define REST 100		  /* between passes, so that a flood costs little */
#define POLL_TIME (SECOND / 2)	  /* before looking at the alerts again */
#define FULL_PASS (20LL * SECOND) /* for progress, and in case wake-ups were lost */
#define MANY_DETAILS 1000	  /* fewer wait for a full pass */

struct pass {
	struct wakeups wakeups;
	bool is_full, log_dir_failed;
};

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
	stopping = signal;
}

/* Returns true if it added records. */
static bool add_events(const struct job *job, const struct pinned *pinned, struct progress *progress)
{
	OPEN_JOURNAL struct journal journal;
	struct reading reading;
	size_t before;

	if (!journal_open(&journal, job, SECOND) || !journal_last(&journal, "start") ||
	    journal_last(&journal, "summary") || !reading_take(&reading, job, pinned))
		return false;
	before = journal.saved;
	journal_add_events(&journal, &reading, false);
	if (!journal_save(&journal))
		return false;
	if (progress)
		*progress = (struct progress){journal_progress(&journal, &reading), journal.records};
	return journal.saved > before;
}

static void log_build(const char *id, jobs running, struct pass *pass)
{
	PINNED struct pinned pinned;

	if (!pinned_open(&pinned, id))
		return;
	if (!logger_protection_is_right(&pinned, getpid())) {
		CLOSED int lock = node_lock();

		if (lock >= 0)
			logger_protect(&pinned, getpid());
	}
	FOR_EACH(job, running) {
		uint32_t slot = job->phase == JOB_CONFINED ? binding_find(&pinned, (uint64_t)job->binding) : 0;
		struct progress progress = {0};
		SCOPED_POOL;

		if (slot && (pass->is_full || pass->wakeups.slots[slot]) &&
		    add_events(job, &pinned, pass->is_full ? &progress : NULL) &&
		    !log_file_update(job->log_dir, journal_path(job)))
			alert("job %lld: %s", (long long)job->id, last_error());
		if (progress.record)
			progress_publish(job, &progress, &pass->log_dir_failed);
	}
}

/* Each job gets a turn. Returns true if some have more. After a failure, none does until a full pass. */
static bool log_details(jobs all, const struct pass *pass)
{
	static bool has_failed;
	bool has_more = false;

	has_failed &= !pass->is_full;
	FOR_EACH(job, all) {
		SCOPED_POOL;
		bool has_ended = job->phase == JOB_ENDED;

		if (!details_remain(job) ||
		    (!pass->is_full && (has_failed || (!has_ended && details_waiting(job) < MANY_DETAILS))))
			continue;
		if (!deliver_details(job, deadline_in(SECOND)))
			has_failed = true;
		else if (details_waiting(job) >= (has_ended ? 1 : MANY_DETAILS))
			has_more = true;
		else if (has_ended && !details_remain(job))
			jobs_deliver((jobs){job, 1}, IN_PASSING);
	}
	return has_more && !has_failed;
}

static void run(void)
{
	struct alerting alerting = {0};
	int64_t next_full_pass = 0;
	bool has_more = false;

	while (!stopping) {
		SCOPED_POOL;
		struct pass pass = {0};
		bool is_woken = watcher_await(&pass.wakeups, has_more ? 0 : POLL_TIME);

		pass.is_full = pass.wakeups.builds_changed || !time_left(next_full_pass);
		if (pass.is_full)
			next_full_pass = deadline_in(FULL_PASS);
		if (is_woken || pass.is_full || has_more) {
			strings builds = pinned_build_ids();
			jobs running = jobs_load();

			FOR_EACH(id, builds)
				log_build(*id, running, &pass);
			has_more = log_details(running, &pass);
			if (pass.is_full)
				spool_flush();
			pause_for(has_more ? 0 : REST);
		}
		alerting_tend(&alerting);
	}
	alerting_stop(&alerting);
}

int main(int count, char **arguments)
{
	int lock;

	if (count > 1) {
		puts("usage: krsid\nWrites the records of this node's confined jobs as events happen, and runs alert_command. See krsid(8).");
		return same(arguments[1], "--help") ? 0 : 2;
	}
	if (geteuid() != 0 || !make_trusted_directory(RUN_DIR, 0755)) {
		complain("%s", geteuid() ? "krsid must run as root" : last_error());
		return 2;
	}
	lock = open(LOGGER_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0 || fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0) {
		complain("can't lock " LOGGER_LOCK "; is another krsid running?");
		return 2;
	}
	mkdir(ALERTS_DIR, 0700);
	sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, NULL);
	sigaction(SIGINT, &(struct sigaction){.sa_handler = stop}, NULL);
	if (!watcher_start()) {
		complain("%s", last_error());
		return 2;
	}
	details_remove_orphans();
	run();
	watcher_stop();
	return 0;
}
