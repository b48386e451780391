/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/clock.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "util/text.h"

#define MAX_OFFSET 100000000

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t deadline_in(int64_t milliseconds)
{
	return read_clock(CLOCK_MONOTONIC) + milliseconds;
}

int time_left(int64_t deadline)
{
	int64_t left = deadline - deadline_in(0);

	return left > 0 ? (int)left : 0;
}

static int64_t waits_end;

void limit_waits(int64_t deadline)
{
	waits_end = deadline;
}

int64_t deadline_within(int64_t milliseconds)
{
	return deadline_in(waits_end && time_left(waits_end) / 2 < milliseconds ? time_left(waits_end) / 2
										: milliseconds);
}

void pause_for(int milliseconds)
{
	nanosleep(&(struct timespec){milliseconds / SECOND, milliseconds % SECOND * 1000000L}, NULL);
}

bool poll_again(int64_t deadline)
{
	if (!time_left(deadline))
		return false;
	pause_for(POLL_INTERVAL);
	return true;
}

int64_t wall_time(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t wall_time_of_boot_time(uint64_t nanoseconds)
{
	return wall_time() - read_clock(CLOCK_BOOTTIME) + (int64_t)(nanoseconds / 1000000);
}

char *time_text(int64_t time)
{
	time_t seconds = time / SECOND;
	struct tm parts = {0};
	char text[32] = "";

	gmtime_r(&seconds, &parts);
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
	return format("%s.%03dZ", text, (int)(time % SECOND));
}

/* "+3days", "-90" and the like. A unit may be cut short. */
static bool parse_offset(const char *text, int64_t *offset)
{
	static const struct {
		const char *name;
		int64_t length;
	} units[] = {
		{"seconds", SECOND}, {"minutes", DAY / 1440}, {"hours", DAY / 24}, {"days", DAY}, {"weeks", 7 * DAY}};
	char *unit;
	long count = strtol(text, &unit, 10);

	if (*text && ((*text != '+' && *text != '-') || unit == text || count > MAX_OFFSET || count < -MAX_OFFSET))
		return false;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strncasecmp(unit, units[i].name, strlen(unit)) == 0) {
			*offset = count * units[i].length;
			return true;
		}
	}
	return false;
}

static bool parse_calendar(const char *text, int64_t *result)
{
	static const char *const layouts[] = {
		"%Y-%m-%dT%H:%M:%S",
		"%Y-%m-%dT%H:%M",
		"%Y-%m-%d",
		"%I:%M:%S%n%p",
		"%I:%M%n%p",
		"%H:%M:%S",
		"%H:%M",
		"%m/%d/%y-%H:%M:%S",
		"%m/%d/%y-%H:%M",
		"%m/%d-%H:%M:%S",
		"%m/%d-%H:%M",
		"%m/%d/%y",
		"%m/%d",
		"%m.%d.%y",
		"%m.%d",
		"%m%d",
		"%m%d%y",
	};
	time_t now = time(NULL);

	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		struct tm parts;
		const char *rest;

		localtime_r(&now, &parts);
		parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
		parts.tm_isdst = -1;
		rest = strptime(text, layouts[i], &parts);
		if (rest && !*rest) {
			*result = mktime(&parts) * SECOND;
			return true;
		}
		if (rest && !i && (same(rest, "Z") || (*rest == '.' && strlen(rest) == 5 && rest[4] == 'Z'))) {
			*result = timegm(&parts) * SECOND + (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0);
			return true;
		}
	}
	return false;
}

bool parse_time(const char *text, int64_t *time)
{
	static const struct {
		const char *name;
		int hours;
	} named[] = {{"today", 0}, {"midnight", 0}, {"elevenses", 11}, {"noon", 12},
		     {"fika", 15}, {"teatime", 16}, {"tomorrow", 24}};
	int64_t offset;

	if (strncasecmp(text, "now", 3) == 0 && parse_offset(text + 3, &offset)) {
		*time = wall_time() + offset;
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(named); i++) {
		if (strcasecmp(text, named[i].name) == 0 && parse_calendar("00:00", time)) {
			*time += named[i].hours * DAY / 24;
			return true;
		}
	}
	return parse_calendar(text, time) ||
	       fail("'%s' is not a time; write it as for sacct: 2026-03-01, 2026-03-01T14:30, 14:30, today or now-2days",
		    text);
}
