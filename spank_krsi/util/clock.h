/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Deadlines, and times as text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SECOND 1000 /* every time here is in milliseconds */
#define DAY (86400LL * SECOND)
#define POLL_INTERVAL 5

/* A deadline is on the monotonic clock. The time left is 0 once it has passed. */
int64_t deadline_in(int64_t milliseconds);
int time_left(int64_t deadline);
void pause_for(int milliseconds);
/* Pauses briefly between two polls. Returns false once the deadline has passed. */
bool poll_again(int64_t deadline);

/*
 * Gives the whole process a deadline for its waits, or with 0 none. Under one, deadline_within() allows each wait at
 * most half of the time left, so that one dead server leaves time for the rest.
 */
void limit_waits(int64_t deadline);
int64_t deadline_within(int64_t milliseconds);

/* Since the epoch. */
int64_t wall_time(void);
/* Converts the kernel's nanoseconds since boot. */
int64_t wall_time_of_boot_time(uint64_t nanoseconds);
/* RFC 3339 in UTC, at a fixed width, so that text order is time order. */
char *time_text(int64_t time);
/* Takes what sacct's -S and -E do, in local time, and what time_text() gives. */
bool parse_time(const char *text, int64_t *time);
