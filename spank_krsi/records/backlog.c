/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "records/journal.h"
#include "records/syslog.h"
#include "util/files.h"

#define PROFILES_TAG "-profiles"
#define BLOCK_SIZE 4096
#define RETRY_TIME (5LL * SECOND)

const struct backlog unlogged = {RUN_DIR "/unlogged", 32 << 20}, unspooled = {RUN_DIR "/unspooled", 32 << 20},
		     spool = {SPOOL_DIR, 256 << 20};

bool backlog_ignores(const char *name)
{
	return same(name, "lost+found");
}

long long backlog_size_of(const char *name)
{
	const char *last = strrchr(name, '.');
	uint64_t size;

	return last != strchr(name, '.') && parse_number(last + 1, MAX_JOURNAL_SIZE, &size) ? (long long)size : -1;
}

struct backlog_usage backlog_usage(const struct backlog *backlog)
{
	OPEN_DIRECTORY DIR *directory = opendir(backlog->directory);
	struct backlog_usage usage = {0};
	struct stat status;

	for (const char *name; (name = next_name(directory));) {
		long long size = backlog_size_of(name);

		if (backlog_ignores(name))
			continue;
		if (size < 0)
			size = fstatat(dirfd(directory), name, &status, 0) == 0 ? status.st_size : 0;
		usage.files++;
		usage.journals += !strstr(name, PROFILES_TAG ".");
		usage.bytes += ((size_t)size / BLOCK_SIZE + 1) * BLOCK_SIZE;
	}
	return usage;
}

/* The gap takes the last event's place in the sequence, so a reader that already has every event ignores it. */
static const char *without_events(const char *text, const char *directory)
{
	const json_t *overview = NULL;
	strings lines = {0};
	json_t *gap = NULL;
	size_t place = 0;

	for (const json_t *record; (record = next_record(&text));) {
		if (!is_type(record, "event")) {
			APPEND(lines, format("%s\n", json_line(record)));
			overview = overview ?: record;
			continue;
		}
		gap = gap ?: json_deep_copy(overview ?: record);
		json_object_set(gap, "seq", json_object_get(record, "seq"));
		json_object_set(gap, "time", json_object_get(record, "time"));
		json_object_set(gap, "chain", json_object_get(record, "chain"));
		place = lines.count;
	}
	if (!gap)
		return join(lines, "");
	json_object_del(gap, "warnings");
	json_object_del(gap, "variables");
	set_flag(gap, "left_out", true);
	set_text(gap, "type", "gap");
	set_text(gap, "reason", format("its events were left out, because %s was too full", directory));
	return format("%s%s\n%s", join((strings){lines.items, place}, ""), json_line(gap),
		      place < lines.count ? join((strings){lines.items + place, lines.count - place}, "") : "");
}

/* `part` tells it from others of the run's that have the same size. */
static const char *add_lines(const struct backlog *backlog, const char *text, const char *part)
{
	size_t used = backlog_usage(backlog).bytes, room = used < backlog->capacity ? backlog->capacity - used : 0;
	const char *rest = text, *whole = text, *path;
	const json_t *first = next_record(&rest);

	/* The job's end will bring all of its records again. */
	if (strlen(text) > room / 2 && !*part)
		text = without_events(text, backlog->directory);
	if (strlen(text) >= room || (*part && used + strlen(text) > backlog->capacity / 2))
		return fail_null("%s holds its limit of %zu MiB", backlog->directory, backlog->capacity >> 20);
	/* With the size in its name, a sender can't remove a longer copy than it sent. */
	path = format("%s/%lld.%s%s%s.%zu", backlog->directory, get_number(first, "job"), get_text_or(first, "run", ""),
		      part, is_type(first, "profile") ? PROFILES_TAG : "", strlen(text));
	if (!make_trusted_directory(backlog->directory, 0700) || !replace_file(path, text, strlen(text), 0600))
		return NULL;
	if (!same(text, whole))
		alert("job %lld: %s is too full for its events, and keeps only its totals", get_number(first, "job"),
		      backlog->directory);
	return path;
}

bool backlog_add(const struct backlog *backlog, const char *journal)
{
	SCOPED_POOL;
	const char *text = read_file(journal, MAX_JOURNAL_SIZE, NULL), *rest = text;

	return text && next_record(&rest) ? add_lines(backlog, text, "") != NULL : text || errno == ENOENT;
}

const char *backlog_add_part(const struct backlog *backlog, const char *lines)
{
	return add_lines(backlog, lines, format("-%lld", (long long)wall_time()));
}

void backlog_retry(const struct backlog *backlog, bool (*deliver)(const char *destination, const char *journal),
		   const char *destination)
{
	strings names = list_directory(backlog->directory);
	int64_t deadline = deadline_within(RETRY_TIME);

	FOR_EACH(name, names) {
		const char *path = format("%s/%s", backlog->directory, *name);

		if (!time_left(deadline) || !deliver(destination, path))
			return;
		unlink(path);
	}
}
