/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "krsid/progress.h"

#include "accounting/spool.h"
#include "records/journal.h"
#include "records/log_file.h"
#include "util/digest.h"
#include "util/files.h"

/* `told` says what a destination has had. */
static bool is_due(const json_t *told, const char *digest)
{
	return !same(get_text(told, "digest"), digest) || wall_time() - get_number(told, "time") >= PROGRESS_RENEWAL;
}

static void note_told(json_t *told, const char *digest)
{
	set_text(told, "digest", digest);
	set_number(told, "time", wall_time());
}

/* A job has one such file in the spool at a time, however long the service is away. */
static bool spool_news(const struct job *job, const struct progress *progress, json_t *told)
{
	const char *path = get_text(told, "file");
	strings lines = {0};

	if (path && exists(path))
		return false;
	for (size_t i = (size_t)get_number(told, "records"); i < json_array_size(progress->journal); i++)
		APPEND(lines, json_line(json_array_get(progress->journal, i)));
	APPEND(lines, format("%s\n", json_line(progress->record)));
	if (!(path = spool_add_part(job->accounting, join(lines, "\n"))))
		return false;
	set_text(told, "file", path);
	set_number(told, "records", (json_int_t)json_array_size(progress->journal));
	return true;
}

void progress_publish(const struct job *job, const struct progress *progress, bool *log_dir_failed)
{
	json_t *state = read_state(job_file(job, "told.json")) ?: json_object(), *before = json_deep_copy(state),
	       *news = json_copy(progress->record), *log = get_or_add(state, "log_dir"),
	       *service = get_or_add(state, "service");
	const char *digest;

	set_number(news, "time", (json_int_t)json_array_size(progress->journal));
	digest = digest_text(json_line(news));
	if (job->accounting && is_due(service, digest) && spool_news(job, progress, service))
		note_told(service, digest);
	if (!*log_dir_failed && is_due(log, digest) &&
	    !(*log_dir_failed = !log_file_add(job->log_dir, format("%s\n", json_line(progress->record)))))
		note_told(log, digest);
	if (!json_equal(state, before))
		write_state(job_file(job, "told.json"), state, 0600);
}
