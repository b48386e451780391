/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "krsid/watcher.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "records/details.h"
#include "records/syslog.h"
#include "util/clock.h"

#define REST 10		       /* between passes, so that a flood costs little */
#define POLL_TIME (SECOND / 2) /* before looking for new and removed builds */
#define QUIET_TIME (60LL * SECOND)

struct rings {
	struct ring_buffer *buffer;
	int maps[16];
	size_t map_count;
	char watched[1024]; /* their pins, by inode */
};

static struct wakeups news; /* both threads use it, by atomic operations */
static int doorbell;
static pthread_mutex_t draining = PTHREAD_MUTEX_INITIALIZER;

static int note_wakeup(void *context, void *data, size_t size)
{
	uint64_t slot = size == sizeof(slot) ? *(const uint64_t *)data : 0;

	(void)context;
	__atomic_store_n(&news.slots[slot <= KRSI_MAX_BINDINGS ? slot : 0], true, __ATOMIC_RELEASE);
	return 0;
}

/* Returns true if the rings changed. Holding a removed build's ring would keep it in the kernel. */
static bool watch_builds(struct rings *rings, strings builds)
{
	const char *now = "";
	struct stat status;

	FOR_EACH(id, builds)
		if (stat(pin_path(*id, "wakeups"), &status) == 0)
			now = format("%s %ju", now, (uintmax_t)status.st_ino);
	if (same(now, rings->watched))
		return false;
	ring_buffer__free(rings->buffer);
	while (rings->map_count)
		close(rings->maps[--rings->map_count]);
	rings->buffer = NULL;
	snprintf(rings->watched, sizeof(rings->watched), "%s", now);
	FOR_EACH(id, builds) {
		int map = rings->map_count < COUNT_OF(rings->maps) ? bpf_obj_get(pin_path(*id, "wakeups")) : -1;

		if (map < 0)
			continue;
		rings->maps[rings->map_count++] = map;
		if (rings->buffer)
			ring_buffer__add(rings->buffer, map, note_wakeup, NULL);
		else
			rings->buffer = ring_buffer__new(map, note_wakeup, NULL, NULL);
	}
	return true;
}

/* Returns true if it must be called again, even with no wake-up. */
static bool drain_build(const char *id)
{
	static known_details known;
	static int64_t quiet_until;
	PINNED struct pinned pinned;
	bool has_more = false;

	pinned_open(&pinned, id);
	FOR_EACH_SLOT(slot, &pinned) {
		if (evidence_waiting_details(&pinned, slot) <= 0)
			continue;
		has_more = true;
		if (!details_drain(&pinned, slot, known, 0) && last_error_code() != ERROR_TIMED_OUT &&
		    !time_left(quiet_until)) {
			alert("a job's events can't leave the kernel, and names may go missing: %s", last_error());
			quiet_until = deadline_in(QUIET_TIME);
		}
	}
	return has_more;
}

static void *watch(void *unused)
{
	struct rings rings = {0};

	(void)unused;
	for (bool has_more = false;;) {
		SCOPED_POOL;
		strings builds = pinned_build_ids();
		bool is_woken = watch_builds(&rings, builds);

		if (is_woken)
			__atomic_store_n(&news.builds_changed, true, __ATOMIC_RELEASE);
		else if (rings.buffer)
			is_woken = ring_buffer__poll(rings.buffer, POLL_TIME) > 0;
		else
			pause_for(POLL_TIME);
		if (!is_woken && !has_more)
			continue;
		has_more = false;
		pthread_mutex_lock(&draining);
		FOR_EACH(id, builds)
			has_more |= drain_build(*id);
		pthread_mutex_unlock(&draining);
		if (is_woken)
			eventfd_write(doorbell, 1);
		pause_for(REST);
	}
	return NULL;
}

bool watcher_start(void)
{
	sigset_t all, before;
	pthread_t thread;
	bool has_started;

	/* A signal must end the other thread's wait. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	has_started = doorbell >= 0 && pthread_create(&thread, NULL, watch, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return has_started || fail("can't start a thread");
}

void watcher_stop(void)
{
	pthread_mutex_lock(&draining);
}

bool watcher_await(struct wakeups *wakeups, int timeout)
{
	eventfd_t rings;

	if (poll(&(struct pollfd){doorbell, POLLIN, 0}, 1, timeout) <= 0 || eventfd_read(doorbell, &rings) < 0)
		return false;
	wakeups->builds_changed |= __atomic_exchange_n(&news.builds_changed, false, __ATOMIC_ACQUIRE);
	for (size_t slot = 0; slot < KRSI_SLOTS; slot++)
		wakeups->slots[slot] |= __atomic_exchange_n(&news.slots[slot], false, __ATOMIC_ACQUIRE);
	return true;
}
