/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "records/journal.h"
#include "records/record_file.h"
#include "util/files.h"
#include "util/subprocess.h"

#define WRITE_TIMEOUT (5LL * SECOND)

/* Only the directory itself is checked, since some systems let a daemon's group write /var/log. */
static int open_log_dir(const char *path)
{
	struct stat status;
	int directory;

	if (!exists(path))
		make_trusted_directory(path, 0755);
	directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0 || fstat(directory, &status) < 0)
		set_error("%m");
	else if (status.st_uid || (status.st_mode & 022))
		set_error("users other than root can change it; run: chown root %s; chmod go-w %s", path, path);
	else
		return directory;
	return -1;
}

/* `first` is the journal's first record. Returns false with errno EEXIST if the file is another user's. */
static bool append_lacking(int directory, const char *name, const json_t *first, const char *journal)
{
	CLOSED int file = openat(directory, name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
	struct record_file records;
	json_int_t logged = 0;
	const char *rest;

	if (file < 0 || (flock(file, LOCK_EX) < 0 && errno != ENOSYS && errno != ENOLCK))
		return fail("%m");
	records = record_file_begin(file, MAX_JOURNAL_SIZE);
	for (const json_t *record; (record = record_file_next(&records));) {
		errno = EEXIST;
		if (get_number(record, "uid") != get_number(first, "uid"))
			return fail("it holds another user's records");
		if (same(get_text(record, "run"), get_text(first, "run")))
			logged = get_number(record, "seq");
	}
	if (records.has_failed)
		return false;
	if (record_file_is_cut_short(&records) && ftruncate(file, records.position) < 0)
		return fail("%m");
	if (!records.position)
		let_user_read(file, (uint32_t)get_number(first, "uid"));
	rest = journal;
	for (const json_t *record; (record = next_record(&rest)) && get_number(record, "seq") <= logged;)
		journal = rest;
	rest = strrchr(journal, '\n');
	return !rest || write_all(file, journal, (size_t)(rest + 1 - journal));
}

static const char *stem_of(const json_t *record)
{
	return format("%lld.%s", get_number(record, "job"), join(words(get_text_or(record, "node", ""), "/"), "_"));
}

static const char *progress_name(const json_t *record)
{
	return format("%s.%s" PROGRESS_SUFFIX, stem_of(record), get_text(record, "run"));
}

static bool update(const void *argument)
{
	const char *const *paths = argument;
	const char *journal = read_file(paths[1], MAX_JOURNAL_SIZE, NULL), *rest = journal, *stem;
	const json_t *first = journal ? next_record(&rest) : NULL;
	CLOSED int directory = first ? open_log_dir(paths[0]) : -1;

	if (directory < 0)
		return journal ? !first : errno == ENOENT;
	stem = stem_of(first);
	/* Slurm reuses job ids in the end. */
	if (!append_lacking(directory, format("%s.jsonl", stem), first, journal) &&
	    (errno != EEXIST ||
	     !append_lacking(directory, format("%s.%s.jsonl", stem, get_text(first, "run")), first, journal)))
		return false;
	if (has_record(journal, "summary"))
		unlinkat(directory, progress_name(first), 0);
	return true;
}

struct progress_file {
	const char *log_dir;
	const json_t *record;
};

static bool put_progress(const void *argument)
{
	const struct progress_file *progress = argument;
	const char *name = progress_name(progress->record), *draft = format(".%s", name),
		   *line = format("%s\n", json_line(progress->record));
	CLOSED int directory = open_log_dir(progress->log_dir);
	CLOSED int file = openat(directory, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (file < 0)
		return directory >= 0 && fail("%m");
	let_user_read(file, (uint32_t)get_number(progress->record, "uid"));
	if (write_all(file, line, strlen(line)) && (renameat(directory, draft, directory, name) == 0 || fail("%m")))
		return true;
	unlinkat(directory, draft, 0);
	return false;
}

bool log_file_put_progress(const char *log_dir, const json_t *progress)
{
	return subprocess_run(put_progress, &(struct progress_file){log_dir, progress}, WRITE_TIMEOUT) ||
	       fail_within("can't write records to log_dir %s", log_dir);
}

bool log_file_update(const char *log_dir, const char *journal)
{
	return subprocess_run(update, (const char *[]){log_dir, journal}, WRITE_TIMEOUT) ||
	       fail_within("can't write records to log_dir %s", log_dir);
}
