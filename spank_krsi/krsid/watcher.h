/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * krsid's second thread. It hears the kernel's wake-ups, and empties the jobs' second maps at once, so that a slow disk
 * or syslog, which the first thread waits for, costs no job its details.
 */
#pragma once

#include <stdbool.h>

#include "state.h"

struct wakeups {
	bool builds_changed;
	bool slots[KRSI_SLOTS];
};

bool watcher_start(void);
/* Waits for news, and adds it. Returns false if there was none in time. */
bool watcher_await(struct wakeups *wakeups, int timeout);
/* Before exiting: a drain that is cut short would leave its events to be kept twice. */
void watcher_stop(void);
