/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/record_file.h"

#include <errno.h>
#include <unistd.h>

#define FIRST_CAPACITY (1 << 14)
#define TAIL_SIZE (1 << 17)

void record_file_skip_to_last(int descriptor)
{
	SCOPED_POOL;
	off_t from = lseek(descriptor, 0, SEEK_END) - TAIL_SIZE;
	char *tail = allocate(TAIL_SIZE);
	ssize_t got = from > 0 ? pread(descriptor, tail, TAIL_SIZE, from) : 0;
	const char *newline = got > 0 ? memchr(tail, '\n', (size_t)got) : NULL;

	lseek(descriptor, newline ? from + (newline + 1 - tail) : 0, SEEK_SET);
}

struct record_file record_file_begin(int descriptor, size_t longest)
{
	return (struct record_file){descriptor, longest, lseek(descriptor, 0, SEEK_CUR),
				    .bytes = allocate(FIRST_CAPACITY), .capacity = FIRST_CAPACITY};
}

static void skip(struct record_file *file, size_t size)
{
	file->start += size;
	file->position += (off_t)size;
}

/* Lost blocks read as NULs, and the next record may follow them with no newline. Returns how much is left. */
static size_t skip_nuls(struct record_file *file, size_t size)
{
	const char *start = file->bytes + file->start, *nul = memrchr(start, 0, size);
	size_t skipped = nul ? (size_t)(nul + 1 - start) : 0;

	file->is_damaged |= skipped > 0;
	skip(file, skipped);
	return size - skipped;
}

static bool read_more(struct record_file *file)
{
	size_t left = skip_nuls(file, file->end - file->start);
	ssize_t got;

	if (left >= file->longest) {
		file->is_damaged = true;
		skip(file, left);
		left = 0;
	}
	memmove(file->bytes, file->bytes + file->start, left);
	file->start = 0;
	file->end = left;
	if (left == file->capacity) {
		file->bytes = list_grow(file->bytes, file->capacity, 1);
		file->capacity *= 2;
	}
	while ((got = read(file->descriptor, file->bytes + left, file->capacity - left)) < 0 && errno == EINTR)
		continue;
	if ((file->has_failed = got < 0))
		return fail("%m");
	file->end += (size_t)got;
	return got > 0;
}

json_t *record_file_next(struct record_file *file)
{
	for (;;) {
		const char *newline = memchr(file->bytes + file->start, '\n', file->end - file->start);
		json_t *record;
		size_t length;

		if (!newline && !read_more(file))
			return NULL;
		if (!newline)
			continue;
		length = skip_nuls(file, (size_t)(newline - file->bytes) - file->start);
		record = json_loadb(file->bytes + file->start, length, 0, NULL);
		skip(file, length + 1);
		if (get_text(record, "type"))
			return record;
		json_decref(record);
		file->is_damaged |= length > 1 || (length && newline[-1] != '\r');
	}
}

bool record_file_is_cut_short(const struct record_file *file)
{
	return file->end > file->start;
}
