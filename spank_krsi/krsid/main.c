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
#include "krsid/alerting.h"
#include "krsid/progress.h"
#include "records/alerts.h"
#include "records/collect.h"
#include "records/log_file.h"
#include "records/logger.h"
#include "records/syslog.h"
#include "util/clock.h"
#include "util/files.h"

#define REST 100		  /* between passes, so that a flood costs little */
#define POLL_TIME (SECOND / 2)	  /* before looking for new and removed builds */
#define FULL_PASS (20LL * SECOND) /* for progress, and in case wake-ups were lost */

struct wakeups {
	struct ring_buffer *rings;
	int maps[16];
	size_t map_count;
	char watched[1024];  /* the rings' pins, by inode */
	bool log_dir_failed; /* in this pass */
	bool any, is_full_pass, slots[KRSI_MAX_BINDINGS + 1];
};

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
	stopping = signal;
}

static int note_wakeup(void *context, void *data, size_t size)
{
	struct wakeups *wakeups = context;
	uint64_t slot = size == sizeof(slot) ? *(const uint64_t *)data : 0;

	wakeups->any = wakeups->slots[slot <= KRSI_MAX_BINDINGS ? slot : 0] = true;
	return 0;
}

/* Returns true if the rings changed. Holding a removed build's ring would keep it in the kernel. */
static bool watch_builds(struct wakeups *wakeups, strings builds)
{
	const char *now = "";
	struct stat status;

	FOR_EACH(id, builds)
		if (stat(pin_path(*id, "wakeups"), &status) == 0)
			now = format("%s %ju", now, (uintmax_t)status.st_ino);
	if (same(now, wakeups->watched))
		return false;
	ring_buffer__free(wakeups->rings);
	while (wakeups->map_count)
		close(wakeups->maps[--wakeups->map_count]);
	wakeups->rings = NULL;
	snprintf(wakeups->watched, sizeof(wakeups->watched), "%s", now);

	FOR_EACH(id, builds) {
		int map = wakeups->map_count < COUNT_OF(wakeups->maps) ? bpf_obj_get(pin_path(*id, "wakeups")) : -1;

		if (map < 0)
			continue;
		wakeups->maps[wakeups->map_count++] = map;
		if (wakeups->rings)
			ring_buffer__add(wakeups->rings, map, note_wakeup, wakeups);
		else
			wakeups->rings = ring_buffer__new(map, note_wakeup, wakeups, NULL);
	}
	return true;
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

static void log_build(const char *id, jobs running, struct wakeups *wakeups)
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

		if (slot && wakeups->slots[slot] &&
		    add_events(job, &pinned, wakeups->is_full_pass ? &progress : NULL) &&
		    !log_file_update(job->log_dir, journal_path(job)))
			alert("job %lld: %s", (long long)job->id, last_error());
		if (progress.record)
			progress_publish(job, &progress, &wakeups->log_dir_failed);
	}
}

static void run(void)
{
	struct alerting alerting = {0};
	struct wakeups wakeups = {0};
	int64_t next_full_pass = 0;

	while (!stopping) {
		SCOPED_POOL;
		strings builds = pinned_build_ids();

		if (watch_builds(&wakeups, builds) || !time_left(next_full_pass)) {
			memset(wakeups.slots, wakeups.any = true, sizeof(wakeups.slots));
			wakeups.is_full_pass = true;
			next_full_pass = deadline_in(FULL_PASS);
		}
		if (wakeups.any) {
			jobs running = jobs_load();

			FOR_EACH(id, builds)
				log_build(*id, running, &wakeups);
			if (wakeups.is_full_pass)
				spool_flush();
			memset(wakeups.slots, wakeups.any = false, sizeof(wakeups.slots));
			wakeups.is_full_pass = wakeups.log_dir_failed = false;
			pause_for(REST);
		}
		alerting_tend(&alerting);
		if (wakeups.rings)
			ring_buffer__poll(wakeups.rings, POLL_TIME);
		else
			pause_for(POLL_TIME);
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
	run();
	return 0;
}
