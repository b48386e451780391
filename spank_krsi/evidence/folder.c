/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "evidence/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/rows.h"
#include "util/digest.h"
#include "util/files.h"

bool folder_open(struct folder *folder, const char *path)
{
	struct stat status;

	*folder = (struct folder){path, .is_new = mkdir(path, 0700) == 0, .pool = pool_current()};
	if ((!folder->is_new && errno != EEXIST) ||
	    (folder->directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
	    fstat(folder->directory, &status) < 0)
		return fail("%s: %m", path);
	if (!folder->is_new && (status.st_uid != geteuid() || (status.st_mode & 022)))
		return fail("others could change what is written in %s; name a new directory", path);
	return !list_directory(path).count || fail("%s has files in it already; name a new directory", path);
}

FILE *folder_add(struct folder *folder, const char *name)
{
	USING_POOL(folder->pool);
	/* Whoever else can write there must not steer root to another file. */
	int file = openat(folder->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *stream = file < 0 ? fopencookie(NULL, "w", (cookie_io_functions_t){0}) : fdopen(file, "w");

	if (file < 0 && !folder->has_failed)
		complain("%s/%s: %m", folder->path, name);
	folder->has_failed |= file < 0;
	APPEND(folder->files, {file < 0 ? NULL : format("%s", name), stream});
	return stream;
}

static bool is_written(const struct folder *folder, const struct folder_file *file)
{
	if (!file->name)
		return fail("%s could not be written", folder->path);
	return (fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0) ||
	       fail("can't write %s/%s: %m", folder->path, file->name);
}

static bool write_sums(struct folder *folder)
{
	strings lines = {0};

	FOR_EACH(file, folder->files) {
		unsigned char digest[DIGEST_SIZE];

		if (!is_written(folder, file) || !digest_descriptor(fileno(file->stream), digest))
			return false;
		APPEND(lines, format("%s  %s\n", hex(digest, sizeof(digest)), file->name));
	}
	fputs(join(lines, ""), folder_add(folder, "SHA256SUMS"));
	return is_written(folder, &folder->files.items[folder->files.count - 1]);
}

bool folder_close(struct folder *folder, bool is_whole)
{
	is_whole = is_whole && write_sums(folder);
	FOR_EACH(file, folder->files) {
		fclose(file->stream);
		if (!is_whole && file->name)
			unlinkat(folder->directory, file->name, 0);
	}
	close(folder->directory);
	if (!is_whole && folder->is_new)
		rmdir(folder->path);
	return is_whole;
}

void sheet_begin(struct sheet *sheet, struct folder *folder)
{
	sheet->pool = pool_current();
	sheet->shown = json_array();
	sheet->csv = folder_add(folder, format("%s.csv", sheet->name));
	sheet->json = folder_add(folder, format("%s.json", sheet->name));
	write_csv_row(sheet->csv, NULL, sheet->columns);
	fputc('[', sheet->json);
}

void sheet_add(struct sheet *sheet, const json_t *row)
{
	write_csv_row(sheet->csv, row, sheet->columns);
	fprintf(sheet->json, "%s\n%s", sheet->count ? "," : "", json_line(row));
	if (++sheet->count <= ROWS_ON_PAGE) {
		USING_POOL(sheet->pool);

		json_array_append_new(sheet->shown, json_deep_copy(row));
	}
}

void sheet_end(const struct sheet *sheet)
{
	fputs("\n]\n", sheet->json);
}
