/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs alert_command for the events that wait in records/alerts.h, and never waits for it. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#define MAX_ALERT_COMMANDS 4
#define ALERT_QUIET_SECONDS 60 /* between two for one job and rule. With one start a second, so many can be quiet */

/* It begins as all zeros. */
struct alerting {
	struct alert_run {
		char name[NAME_MAX + 1];
		pid_t pid; /* 0 if it isn't running */
		int64_t deadline;
	} running[MAX_ALERT_COMMANDS], recent[ALERT_QUIET_SECONDS];
	unsigned started;
	int64_t next_start;
};

/* Call it every second or so. */
void alerting_tend(struct alerting *alerting);
/* Ends the commands that are running. Their events wait for the next krsid. */
void alerting_stop(struct alerting *alerting);
