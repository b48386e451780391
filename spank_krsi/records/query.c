/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/query.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "records/journal.h"
#include "records/log_file.h"
#include "records/record_file.h"
#include "util/files.h"

#define FIELD(name) {#name, offsetof(struct query, name)}

static const struct field {
	const char *key;
	size_t offset;
} text_fields[] = {FIELD(alias), FIELD(cluster), FIELD(user),	 FIELD(account), FIELD(rule),
		   FIELD(since), FIELD(until),	 FIELD(profile), FIELD(text_of)},
  flag_fields[] = {FIELD(by_start),    FIELD(no_events), FIELD(no_details), FIELD(with_progress),
		   FIELD(with_source), FIELD(sums_jobs), FIELD(lists_jobs), FIELD(lacks_names)};

static bool has_job(const struct query *query, json_int_t id)
{
	FOR_EACH(job, query->jobs)
		if (*job == id)
			return true;
	return !query->jobs.count;
}

static bool has_user(const char *user, const json_t *record)
{
	return same(user, get_text(record, "user")) || same(user, format("%lld", get_number(record, "uid")));
}

static bool has_path(strings paths, const json_t *record)
{
	FOR_EACH(path, paths)
		if (get_text(record, "path") && path_beneath(get_text(record, "path"), *path))
			return true;
	return false;
}

const json_t *profile_with_hash(const json_t *record, const char *start)
{
	json_t *profile;
	size_t index;

	json_array_foreach(json_object_get(record, "profiles"), index, profile)
		if (after_prefix(get_text_or(profile, "sha256", ""), start))
			return profile;
	return NULL;
}

bool begins_policy(const json_t *record)
{
	return is_type(record, "start") || is_type(record, "change");
}

static bool has_type(const struct query *query, const json_t *record)
{
	if (is_type(record, "event"))
		return !query->no_events && !(query->no_details && get_number(record, "seq") > DETAILS_SEQ);
	return is_type(record, "progress") ? query->with_progress : !is_type(record, "profile");
}

bool query_matches(const struct query *query, const json_t *record)
{
	const char *time = get_text_or(record, query->by_start ? "started" : "time", "");

	return has_job(query, get_number(record, "job")) &&
	       (!query->alias || same(query->alias, get_text(record, "alias"))) &&
	       (!query->user || has_user(query->user, record)) &&
	       (!query->account || strcasecmp(query->account, get_text_or(record, "account", "")) == 0) &&
	       (!query->rule || same(query->rule, get_text(record, "rule"))) &&
	       (!query->paths.count || has_path(query->paths, record)) &&
	       (!query->profile || (begins_policy(record) && profile_with_hash(record, query->profile))) &&
	       (!query->lacks_names || get_number(record, "missing")) &&
	       (!query->since || strcmp(time, query->since) >= 0) &&
	       (!query->until || strcmp(time, query->until) <= 0) && has_type(query, record);
}

json_t *query_json(const struct query *query)
{
	json_t *object = json_pack("{s[] sI}", "jobs", "from_job", query->from_job);

	FOR_EACH(job, query->jobs)
		json_array_append_new(json_object_get(object, "jobs"), json_integer(*job));
	set_strings(object, "paths", query->paths);
	for (const struct field *field = text_fields; field < text_fields + COUNT_OF(text_fields); field++)
		set_text(object, field->key, *(const char *const *)((const char *)query + field->offset));
	for (const struct field *field = flag_fields; field < flag_fields + COUNT_OF(flag_fields); field++)
		set_flag(object, field->key, *(const bool *)((const char *)query + field->offset));
	return object;
}

struct query query_from_json(const json_t *object)
{
	struct query query = {.paths = get_strings(object, "paths"), .from_job = get_number(object, "from_job")};
	json_t *job;
	size_t index;

	json_array_foreach(json_object_get(object, "jobs"), index, job)
		APPEND(query.jobs, json_integer_value(job));
	for (const struct field *field = text_fields; field < text_fields + COUNT_OF(text_fields); field++)
		*(const char **)((char *)&query + field->offset) = get_text(object, field->key);
	for (const struct field *field = flag_fields; field < flag_fields + COUNT_OF(flag_fields); field++)
		*(bool *)((char *)&query + field->offset) = get_flag(object, field->key);
	return query;
}

/* If Slurm has given one id to two users, each may read their own. */
static bool check_readable(const char *log_dir, strings names, json_int_t job)
{
	const char *refused = NULL;

	FOR_EACH(name, names) {
		if (!has_suffix(*name, ".jsonl") || strtoll(*name, NULL, 10) != job)
			continue;
		if (eaccess(format("%s/%s", log_dir, *name), R_OK) == 0 || errno != EACCES)
			return true;
		refused = *name;
	}
	return !refused || fail("%s/%s: only root and the job's owner may read its records", log_dir, refused);
}

static bool read_log_file(const char *path, const struct query *query, json_int_t *position, record_reader *reader,
			  void *context)
{
	SCOPED_POOL;
	CLOSED int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct record_file records;

	if (file < 0)
		return errno == EACCES || errno == ENOENT || fail("%s: %m", path);
	if (lseek(file, *position, SEEK_SET) < 0)
		return fail("%s: %m", path);
	if ((query->no_events || query->no_details) && strstr(basename(path), DETAILS_INFIX))
		record_file_skip_to_last(file);
	records = record_file_begin(file, MAX_JOURNAL_SIZE);
	for (;;) {
		SCOPED_POOL;
		const json_t *record = record_file_next(&records);

		if (!record)
			break;
		if (get_number(record, "v") > RECORD_VERSION)
			return fail("%s has records from a newer release; upgrade krsi here", path);
		if (query_matches(query, record) && !reader(record, context))
			return false;
	}
	if (records.is_damaged && !query->skips_warnings)
		complain(
			"warning: %s is damaged, as by a power cut; the rest of it was read, but some records may be missing",
			path);
	*position = records.position;
	return !records.has_failed || fail_within("%s", path);
}

bool query_log_dir(const char *log_dir, const struct query *query, log_positions *positions, record_reader *reader,
		   void *context)
{
	struct pool *outer = pool_current();
	SCOPED_POOL;
	strings names = list_directory(log_dir);

	if (!names.count && access(log_dir, R_OK | X_OK) < 0 && errno != ENOENT)
		return fail("%s: %m", log_dir);
	FOR_EACH(job, query->jobs)
		if (!check_readable(log_dir, names, *job))
			return false;
	FOR_EACH(name, names) {
		json_int_t before = get_number(positions, *name), position = before;

		if (!(has_suffix(*name, ".jsonl") || (query->with_progress && has_suffix(*name, PROGRESS_SUFFIX))) ||
		    !has_job(query, strtoll(*name, NULL, 10)))
			continue;
		if (!read_log_file(format("%s/%s", log_dir, *name), query, &position, reader, context))
			return false;
		if (positions && position != before) {
			USING_POOL(outer);

			add_number(positions, *name, position - before);
		}
	}
	return true;
}
