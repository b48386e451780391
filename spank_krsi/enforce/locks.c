/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/locks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/files.h"

#define NODE_TIMEOUT (60LL * SECOND)
#define LOAD_TIMEOUT (300LL * SECOND) /* a load takes a minute under emulation */
#define TIMEOUTS_FILE RUN_DIR "/lock-timeouts"

int64_t lock_timeouts(void)
{
	struct stat status;

	return stat(TIMEOUTS_FILE, &status) == 0 ? status.st_size : 0;
}

/* The count is the file's size. An append needs no lock, which the totals do. */
static void count_timeout(void)
{
	CLOSED int file = open(TIMEOUTS_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (file >= 0)
		dprintf(file, "\n");
}

static int64_t last_taken(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec : 0;
}

/* The timeout is for one holder. A long queue that moves is waited out. */
static int take(const char *path, int operation, int64_t timeout)
{
	int64_t taken;
	int lock;

	if (!make_trusted_directory(RUN_DIR, 0755))
		return -1;
	do {
		taken = last_taken(path);
		lock = lock_file(path, operation, timeout);
	} while (lock < 0 && timeout && last_error_code() == ERROR_TIMED_OUT && last_taken(path) != taken &&
		 time_left(deadline_within(timeout)));
	if (lock >= 0)
		futimens(lock, NULL);
	else if (timeout && last_error_code() == ERROR_TIMED_OUT)
		count_timeout();
	return lock;
}

int hooks_hold(void)
{
	return take(RUN_DIR "/hooks.lock", LOCK_SH, NODE_TIMEOUT);
}

int hooks_claim(void)
{
	return take(RUN_DIR "/hooks.lock", LOCK_EX, 0);
}

int load_lock(void)
{
	return take(RUN_DIR "/load.lock", LOCK_EX, LOAD_TIMEOUT);
}

int node_lock(void)
{
	return take(RUN_DIR "/lock", LOCK_EX, NODE_TIMEOUT);
}

void let_others_lock(void)
{
	pause_for(2 * POLL_INTERVAL);
}
