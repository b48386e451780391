/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "records/journal.h"
#include "records/kept.h"
#include "records/record_file.h"
#include "util/digest.h"
#include "util/files.h"
#include "util/subprocess.h"

#define WRITE_TIMEOUT (5LL * SECOND)
#define PROFILES_DIR "profiles"
#define EVERYONE (-2)

/* Only the directory itself is checked, since some systems let a daemon's group write /var/log. */
static int open_log_dir(const char *path, mode_t mode)
{
	struct stat status;
	int directory;

	if (!exists(path))
		make_trusted_directory(path, mode);
	directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0 || fstat(directory, &status) < 0)
		set_error("%m");
	else if (status.st_uid || (status.st_mode & 022))
		set_error("users other than root can change it; run: chown root %s; chmod go-w %s", path, path);
	else
		return directory;
	return -1;
}

/* Reads a file that the caller has locked, and returns the last `seq` of the run; or -1, with errno EEXIST if it is
 * another user's. */
static json_int_t last_logged(int file, const json_t *first)
{
	struct record_file records;
	json_int_t logged = 0;

	if (get_number(first, "seq") > DETAILS_SEQ)
		record_file_skip_to_last(file);
	records = record_file_begin(file, MAX_JOURNAL_SIZE);
	for (const json_t *record; (record = record_file_next(&records));) {
		errno = EEXIST;
		if (get_number(record, "uid") != get_number(first, "uid"))
			return (void)fail("it holds another user's records"), -1;
		if (same(get_text(record, "run"), get_text(first, "run")))
			logged = get_number(record, "seq");
	}
	if (records.has_failed ||
	    (record_file_is_cut_short(&records) && ftruncate(file, records.position) < 0 && !fail("%m")))
		return -1;
	if (!records.position)
		let_user_read(file, (uint32_t)get_number(first, "uid"));
	return logged;
}

/* `first` is the first of the records. It fails as last_logged() does. */
static bool append_lacking(int directory, const char *name, const json_t *first, const char *lines)
{
	CLOSED int file = openat(directory, name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
	const char *rest = lines;
	json_int_t logged;

	if (file < 0 || (flock(file, LOCK_EX) < 0 && errno != ENOSYS && errno != ENOLCK))
		return fail("%m");
	if ((logged = last_logged(file, first)) < 0)
		return false;
	for (const json_t *record; (record = next_record(&rest)) && get_number(record, "seq") <= logged;)
		lines = rest;
	rest = strrchr(lines, '\n');
	return !rest || write_all(file, lines, (size_t)(rest + 1 - lines));
}

/* Readers see the old text or the new. With `reader` EVERYONE, all may. */
static bool put_file(int directory, const char *name, const char *line, json_int_t reader)
{
	const char *draft = format(".%s.%" PRIx64, name, random_id()), *text = format("%s\n", line);
	CLOSED int file = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return fail("%m");
	if (reader == EVERYONE)
		fchmod(file, 0644);
	else
		let_user_read(file, (uint32_t)reader);
	if (write_all(file, text, strlen(text)) && (renameat(directory, draft, directory, name) == 0 || fail("%m")))
		return true;
	unlinkat(directory, draft, 0);
	return false;
}

static bool put_profiles(const char *log_dir, const char *lines)
{
	CLOSED int directory = open_log_dir(format("%s/" PROFILES_DIR, log_dir), 0711);
	strings parts = {0};

	for (const json_t *record; directory >= 0 && (record = next_record(&lines));) {
		const char *text = kept_gather(&parts, record), *hash = get_text(record, "sha256");
		json_int_t reader = get_flag(record, "private") ? get_number(record, "uid") : EVERYONE;

		if (text && is_hash(hash, 2 * DIGEST_SIZE) &&
		    !put_file(directory,
			      reader == EVERYONE ? format("%s.json", hash) : format("%s.%lld.json", hash, reader), text,
			      reader))
			return false;
	}
	return directory >= 0;
}

static const char *stem_of(const json_t *record)
{
	return format("%lld.%s", get_number(record, "job"), join(words(get_text_or(record, "node", ""), "/"), "_"));
}

static const char *progress_name(const json_t *record)
{
	return format("%s.%s" PROGRESS_SUFFIX, stem_of(record), get_text(record, "run"));
}

struct addition {
	const char *log_dir, *lines;
};

static bool add(const void *argument)
{
	const struct addition *addition = argument;
	const char *lines = addition->lines, *rest = lines, *stem, *run;
	const json_t *first = next_record(&rest);
	CLOSED int directory = first ? open_log_dir(addition->log_dir, 0755) : -1;

	if (directory < 0)
		return !first;
	stem = stem_of(first);
	run = get_text(first, "run");
	if (is_type(first, "progress"))
		return put_file(directory, progress_name(first), json_line(first), get_number(first, "uid"));
	if (is_type(first, "profile"))
		return put_profiles(addition->log_dir, lines);
	if (get_number(first, "seq") > DETAILS_SEQ)
		return append_lacking(directory, format("%s" DETAILS_INFIX "%s.jsonl", stem, run), first, lines);
	/* Slurm reuses job ids in the end. */
	if (!append_lacking(directory, format("%s.jsonl", stem), first, lines) &&
	    (errno != EEXIST || !append_lacking(directory, format("%s.%s.jsonl", stem, run), first, lines)))
		return false;
	if (has_record(lines, "summary"))
		unlinkat(directory, progress_name(first), 0);
	return true;
}

bool log_file_add(const char *log_dir, const char *lines)
{
	return subprocess_run(add, &(struct addition){log_dir, lines}, WRITE_TIMEOUT) ||
	       fail_within("can't write records to log_dir %s", log_dir);
}

bool log_file_update(const char *log_dir, const char *journal)
{
	SCOPED_POOL;
	const char *lines = read_file(journal, MAX_JOURNAL_SIZE, NULL);

	return lines ? log_file_add(log_dir, lines) : errno == ENOENT;
}

const char *log_file_read_profile(const char *log_dir, const char *sha256, json_int_t uid)
{
	const char *stem = format("%s/" PROFILES_DIR "/%s", log_dir, sha256),
		   *text = read_file(format("%s.json", stem), MAX_JOURNAL_SIZE, NULL)
				   ?: read_file(format("%s.%lld.json", stem, uid), MAX_JOURNAL_SIZE, NULL);

	return text ? copy_text(text, strcspn(text, "\n")) : NULL;
}
