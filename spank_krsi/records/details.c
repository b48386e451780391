/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/details.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "records/alerts.h"
#include "records/chain.h"
#include "records/collect.h"
#include "records/syslog.h"
#include "util/digest.h"
#include "util/files.h"

#define MAX_WAITING (256 << 20) /* bytes, for a job */
#define SPARE_ROOM (64 << 20)	/* on the disk, for the spool */
#define CHUNK_SIZE (256 << 10)
#define LINE_KEYS 8 /* a cache line's */

/* The file begins with these two. Each has one writer at a time, and is written after what it speaks of. */
struct drained {
	int64_t abi, size;
	struct details_totals totals;
};

struct delivered {
	int64_t size, count;
	char chain[2 * DIGEST_SIZE + 1];
};

#define DELIVERED_AT 512
#define ENTRIES_AT 4096

/* An entry is this, and then its event as far as its names go. */
struct entry {
	uint64_t key;
	int64_t time;
	uint32_t size, generation, caller_job, unused;
};

static const char *path_of(uint64_t binding)
{
	return format(DETAILS_DIR "/%016" PRIx64, binding);
}

/* All zeros if it was never written. A reader takes no lock, or a job could hold up krsid by stopping one. */
static void read_head(int file, off_t at, void *head, size_t size)
{
	char again[DELIVERED_AT] = {0};

	memset(head, 0, size);
	while (pread(file, again, size, at) > 0 && memcmp(head, again, size) != 0)
		memcpy(head, again, size);
}

static bool write_at(int file, off_t at, const void *bytes, size_t size)
{
	return (lseek(file, at, SEEK_SET) == at || fail("%m")) && write_all(file, bytes, size);
}

/* Where a key is, or else where it would go. */
static uint64_t *place_among(known_details known, uint64_t key)
{
	uint64_t *line = known + key % KNOWN_DETAILS / LINE_KEYS * LINE_KEYS;

	for (int i = 0; i < LINE_KEYS; i++)
		if (!line[i] || line[i] == key)
			return line + i;
	return line + key % LINE_KEYS;
}

struct draining {
	int file;
	uint64_t binding, *known;
	struct drained head;
};

static bool keep(const uint64_t *keys, const struct krsi_event *events, size_t count, void *context)
{
	SCOPED_POOL;
	struct draining *work = context;
	char *bytes = allocate(count * (sizeof(struct entry) + sizeof(*events))), *end = bytes;
	int64_t boot = wall_time_of_boot_time(0);
	struct drained head = work->head;

	for (size_t i = 0; i < count; i++) {
		const struct krsi_event *event = &events[i];
		uint64_t key = keys[i] ^ work->binding;
		struct entry entry = {keys[i],
				      boot + (int64_t)(event->boot_time / 1000000),
				      offsetof(struct krsi_event, names) +
					      MIN(MAX(event->exe.end, event->target.end), KRSI_NAMES_SPACE),
				      event->generation,
				      event->caller_job,
				      0};

		if (work->known && *place_among(work->known, key) == key)
			continue;
		end = mempcpy(mempcpy(end, &entry, sizeof(entry)), event, entry.size);
		head.totals.count++;
		head.totals.checks += (int64_t)event->count;
	}
	head.size += end - bytes;
	if (end > bytes && !(write_at(work->file, ENTRIES_AT + work->head.size, bytes, (size_t)(end - bytes)) &&
			     write_at(work->file, 0, &head, sizeof(head))))
		return false;
	work->head = head;
	for (size_t i = 0; work->known && i < count; i++)
		*place_among(work->known, keys[i] ^ work->binding) = keys[i] ^ work->binding;
	return true;
}

bool details_drain(const struct pinned *pinned, uint32_t slot, known_details known, int64_t timeout)
{
	uint64_t binding = pinned_head(pinned, slot)->id;
	const char *path = path_of(binding);
	CLOSED int file = make_trusted_directory(SPOOL_DIR, 0700) && make_trusted_directory(DETAILS_DIR, 0700)
				  ? lock_file(path, LOCK_EX, timeout)
				  : -1;
	struct draining work = {.file = file, .binding = binding, .known = known};
	long long room = room_in(DETAILS_DIR);
	struct delivered delivered;

	/* The slot may have gone to another job since. */
	if (file < 0 || pinned_head(pinned, slot)->id != binding)
		return file >= 0;
	read_head(file, 0, &work.head, sizeof(work.head));
	read_head(file, DELIVERED_AT, &delivered, sizeof(delivered));
	work.head.abi = KRSI_ABI;
	if (work.head.size - delivered.size >= MAX_WAITING)
		return fail("%s holds its limit of %d MiB", path, MAX_WAITING >> 20);
	if (room >= 0 && room < SPARE_ROOM)
		return fail(DETAILS_DIR " has less than %d MiB free", SPARE_ROOM >> 20);
	return evidence_take_details(pinned, slot, keep, &work) || fail_within("%s", path);
}

static int open_details(const struct job *job, int flags)
{
	return job->details ? open(path_of((uint64_t)job->details), flags | O_CLOEXEC) : -1;
}

struct details_totals details_totals(const struct job *job)
{
	CLOSED int file = open_details(job, O_RDONLY);
	struct drained head;

	read_head(file, 0, &head, sizeof(head));
	return head.totals;
}

int64_t details_waiting(const struct job *job)
{
	CLOSED int file = open_details(job, O_RDONLY);
	struct delivered delivered;

	read_head(file, DELIVERED_AT, &delivered, sizeof(delivered));
	return details_totals(job).count - delivered.count;
}

bool details_remain(const struct job *job)
{
	return job->details && exists(path_of((uint64_t)job->details));
}

struct recording {
	const struct job *job;
	struct delivered head;
	uint32_t number; /* of `generation` */
	struct generation generation;
	strings lines, warnings;
	json_t *alerts;
};

static const char *seal(struct delivered *head, json_t *record)
{
	const char *line = chain_seal(record, head->chain);

	memcpy(head->chain, get_text(record, "chain"), sizeof(head->chain));
	return line;
}

/* The same entry always makes the same record, so a writer that is killed breaks no chain. */
static bool add_record(struct recording *work, const struct entry *entry, const char *bytes)
{
	struct folded_event folded = {entry->key, {.generation = entry->generation, .caller_job = entry->caller_job}};
	json_t *record = record_outside_journal(work->job, "event", entry->time, DETAILS_SEQ + ++work->head.count);

	memcpy(&folded.event, bytes, entry->size);
	if (work->number != entry->generation && !rules_load(work->job, entry->generation, &work->generation))
		return false;
	work->number = entry->generation;
	if (folded.event.rule >= work->generation.rules.count || folded.event.op >= KRSI_OP_COUNT)
		return fail("it is damaged");
	fill_event(&work->generation.rules.items[folded.event.rule], &folded, record);
	set_number(record, "count", (json_int_t)folded.event.count);
	APPEND(work->lines, seal(&work->head, record));
	if (get_flag(record, "alert")) {
		APPEND(work->warnings, work->lines.items[work->lines.count - 1]);
		json_array_append(work->alerts, record);
	}
	return true;
}

static bool deliver_chunk(const struct job *job, int file, int64_t size, struct delivered *head,
			  details_courier *courier)
{
	SCOPED_POOL;
	struct recording work = {job, *head, .alerts = json_array()};
	char *bytes = allocate(CHUNK_SIZE);
	ssize_t got = pread(file, bytes, (size_t)MIN(CHUNK_SIZE, size - head->size), ENTRIES_AT + head->size), at = 0;
	struct entry entry;

	while (at + (ssize_t)sizeof(entry) <= got) {
		memcpy(&entry, bytes + at, sizeof(entry));
		if (entry.size > offsetof(struct krsi_event, generation) ||
		    at + (ssize_t)(sizeof(entry) + entry.size) > got)
			break;
		if (!add_record(&work, &entry, bytes + at + sizeof(entry)))
			return fail_within("%s", path_of((uint64_t)job->details));
		at += (ssize_t)(sizeof(entry) + entry.size);
	}
	if (!at)
		return fail("%s is damaged; remove it", path_of((uint64_t)job->details));
	work.head.size += at;
	if (!courier(job, format("%s\n", join(work.lines, "\n"))) ||
	    !write_at(file, DELIVERED_AT, &work.head, sizeof(*head)))
		return false;
	alerts_add(job, work.alerts);
	syslog_lines(LOG_WARNING, work.warnings);
	*head = work.head;
	fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, ENTRIES_AT, head->size);
	return true;
}

static bool deliver_end(const struct job *job, struct delivered *head, details_courier *courier)
{
	json_t *record = fill_overview(record_outside_journal(job, "details", wall_time(), DETAILS_END_SEQ), job);
	const char *line;

	set_number(record, "count", head->count);
	line = seal(head, record);
	if (head->count && !courier(job, format("%s\n", line)))
		return false;
	syslog_lines(LOG_INFO, (strings){&line, head->count > 0});
	unlink(path_of((uint64_t)job->details));
	return true;
}

bool details_deliver(const struct job *job, details_courier *courier, int64_t deadline)
{
	CLOSED int lock =
		details_remain(job) ? lock_file(job_file(job, "details.lock"), LOCK_EX, time_left(deadline)) : -1;
	CLOSED int file = lock < 0 ? -1 : open_details(job, O_RDWR);
	struct delivered head;
	struct drained drained;

	if (file < 0)
		return true;
	read_head(file, 0, &drained, sizeof(drained));
	read_head(file, DELIVERED_AT, &head, sizeof(head));
	if (drained.size && drained.abi != KRSI_ABI)
		return fail("%s was written by another release", path_of((uint64_t)job->details));
	while (head.size < drained.size && time_left(deadline))
		if (!deliver_chunk(job, file, drained.size, &head, courier))
			return false;
	return head.size < drained.size || job->phase != JOB_ENDED || job->binding || deliver_end(job, &head, courier);
}

void details_remove_orphans(void)
{
	strings names = list_directory(DETAILS_DIR);
	jobs all = names.count ? jobs_load() : (jobs){0};
	struct stat status;

	FOR_EACH(name, names) {
		const char *path = format(DETAILS_DIR "/%s", *name);
		bool has_job = false;

		FOR_EACH(job, all)
			has_job |= same(path, path_of((uint64_t)job->details));
		if (!has_job && stat(path, &status) == 0 && status.st_mtime * SECOND < wall_time_of_boot_time(0) &&
		    unlink(path) == 0)
			alert("%s held events of a job from before this node started; they are lost, and its records have a gap",
			      path);
	}
}
