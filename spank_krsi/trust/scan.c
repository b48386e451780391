/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "trust/scan.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/files.h"

#define MAX_THREADS 32
#define MAX_CACHE_SIZE (4ULL << 30)
#define CACHE_MAGIC "KRSICACHE 1\n\0\0\0"
#define PROGRESS_INTERVAL 200
/* A file changed again within one tick of its clock would keep its times. */
#define SETTLING_TIME (2LL * SECOND)

enum finding { UNREAD, IS_DATA, IS_CODE, UNREADABLE };

struct entry {
	struct digest state; /* of the path and its status; first, for sorting */
	struct digest content;
	uint64_t finding;
};

struct file {
	struct entry entry;
	const char *path;
	mode_t mode;
	int error;
	bool is_settled;
};

struct hashing {
	LIST(struct file) files;
	atomic_size_t next, hashed;
};

static int compare_entries(const void *a, const void *b)
{
	return memcmp(a, b, DIGEST_SIZE);
}

static struct file describe_file(const char *path, const struct stat *status, int64_t now)
{
	struct file file = {.path = format("%s", path),
			    .mode = status->st_mode,
			    .is_settled = status->st_ctime * SECOND + SETTLING_TIME < now};
	SCOPED_POOL;
	const char *state = format("%ju %jd %jd.%ld %jd.%ld %s", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
				   (intmax_t)status->st_mtime, status->st_mtim.tv_nsec, (intmax_t)status->st_ctime,
				   status->st_ctim.tv_nsec, path);

	digest_bytes(state, strlen(state), &file.entry.state);
	return file;
}

static bool find_files(strings paths, struct hashing *work)
{
	char **roots = allocate((paths.count + 1) * sizeof(*roots));
	FTS *tree = fts_open(memcpy(roots, paths.items, paths.count * sizeof(*roots)),
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	int64_t now = wall_time();
	bool complete = true;

	if (!tree)
		return fail("can't read these paths: %m");
	for (const FTSENT *found; complete && (found = fts_read(tree));) {
		if (found->fts_info == FTS_F && found->fts_statp->st_size)
			APPEND(work->files, describe_file(found->fts_path, found->fts_statp, now));
		else if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR || found->fts_info == FTS_NS)
			complete = fail("%s: %s", found->fts_path, strerror(found->fts_errno));
	}
	fts_close(tree);
	return complete;
}

/* Whoever could edit the cache could have anything signed, so it is signed too. */
static void use_cache(const struct scan *scan, struct hashing *work)
{
	size_t size = 0, header = sizeof(CACHE_MAGIC);
	const char *bytes = read_file(scan->cache, MAX_CACHE_SIZE, &size);

	if (size < header + SIGNATURE_SIZE || memcmp(bytes, CACHE_MAGIC, header) != 0)
		return;
	size -= SIGNATURE_SIZE;
	if (!key_verify(scan->key->public, bytes, size, (const unsigned char *)bytes + size))
		return;
	FOR_EACH(file, work->files) {
		const struct entry *known = bsearch(file, bytes + header, (size - header) / sizeof(*known),
						    sizeof(*known), compare_entries);

		if (known)
			file->entry = *known;
	}
}

static bool write_cache(const struct scan *scan, const struct hashing *work)
{
	size_t size = sizeof(CACHE_MAGIC), count = 0;
	char *bytes =
		memcpy(allocate(size + work->files.count * sizeof(struct entry) + SIGNATURE_SIZE), CACHE_MAGIC, size);
	struct entry *entries = (struct entry *)(bytes + size);

	FOR_EACH(file, work->files)
		if (file->is_settled)
			entries[count++] = file->entry;
	qsort(entries, count, sizeof(*entries), compare_entries);
	size += count * sizeof(*entries);
	return key_sign(scan->key, bytes, size, (unsigned char *)bytes + size) &&
	       replace_file(scan->cache, bytes, size + SIGNATURE_SIZE, 0600);
}

static enum finding examine(struct file *file)
{
	CLOSED int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char start[SELFMAG] = "";

	if (descriptor < 0 || read(descriptor, start, sizeof(start)) < 0)
		return UNREADABLE;
	if (!(file->mode & 0111) && memcmp(start, ELFMAG, SELFMAG) != 0 && memcmp(start, "#!", 2) != 0)
		return IS_DATA;
	return digest_descriptor(descriptor, &file->entry.content) ? IS_CODE : UNREADABLE;
}

static void *hash_files(void *argument)
{
	struct hashing *work = argument;

	for (size_t index; (index = work->next++) < work->files.count;) {
		struct file *file = &work->files.items[index];

		if (file->entry.finding != UNREAD)
			continue;
		file->entry.finding = examine(file);
		file->error = errno;
		work->hashed += file->entry.finding == IS_CODE;
	}
	return NULL;
}

static void hash_in_parallel(const struct scan *scan, struct hashing *work)
{
	pthread_t threads[MAX_THREADS];
	long wanted = sysconf(_SC_NPROCESSORS_ONLN), started = 0;
	int64_t next_report = deadline_in(PROGRESS_INTERVAL);

	while (started < wanted && started < MAX_THREADS &&
	       pthread_create(&threads[started], NULL, hash_files, work) == 0)
		started++;
	if (!started)
		hash_files(work);
	for (size_t done; (done = work->next) < work->files.count;) {
		if (!poll_again(next_report)) {
			scan->progress(done, work->files.count);
			next_report = deadline_in(PROGRESS_INTERVAL);
		}
	}
	while (started)
		pthread_join(threads[--started], NULL);
	scan->progress(work->files.count, work->files.count);
}

bool scan_run(struct scan *scan)
{
	LIST(struct digest) digests = {0};
	struct hashing work = {0};

	if (!find_files(scan->paths, &work))
		return false;
	use_cache(scan, &work);
	hash_in_parallel(scan, &work);
	FOR_EACH(file, work.files) {
		if (file->entry.finding == UNREADABLE)
			return fail("%s: %s; sign as a user who can read it", file->path, strerror(file->error));
		if (file->entry.finding == IS_CODE && (file->mode & S_IWOTH))
			APPEND(scan->left_out, file->path);
		else if (file->entry.finding == IS_CODE)
			APPEND(digests, file->entry.content);
	}
	scan->manifest = (struct manifest){.digests = digests.items, .count = digests.count};
	scan->files = digests.count;
	scan->hashed = work.hashed;
	return digests.count ? write_cache(scan, &work)
			     : fail("there are no programs, scripts or libraries under these paths");
}
