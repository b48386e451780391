/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/accesses.h"

#include "records/journal.h"
#include "records/rules.h"

struct listing {
	struct pool *pool, job_pool;
	json_t *rows, *names; /* those of the current job, with the key of their row in front */
	job_ids *ids;
	const char *until;
};

static bool is_new_name(struct listing *work, const char *name, bool is_new_job)
{
	USING_POOL(&work->job_pool);

	if (is_new_job) {
		pool_empty(&work->job_pool);
		work->names = json_object();
	}
	return !json_object_get(work->names, name) && json_object_set_new(work->names, name, json_true()) == 0;
}

static void add_to_row(const struct listing *work, const char *key, const json_t *event, bool is_new_name)
{
	USING_POOL(work->pool);
	json_t *row = json_object_get(work->rows, key);
	const char *time = get_text_or(event, "time", "");
	strings keys = STRINGS("job", "user", "account", "op");

	if (!row) {
		row = get_or_add(work->rows, key);
		FOR_EACH(field, keys)
			json_object_set_new(row, *field, json_deep_copy(json_object_get(event, *field)));
		set_text(row, "verdict", verdicts[verdict_of(event)].past);
		set_text(row, "example", get_text(event, "path"));
		set_text(row, "first", time);
		set_text(row, "last", time);
	}
	add_number(row, "files", is_new_name);
	add_number(row, "count", get_number(event, "count"));
	if (strcmp(time, get_text(row, "first")) < 0)
		set_text(row, "first", time);
	if (strcmp(time, get_text(row, "last")) > 0)
		set_text(row, "last", time);
}

static void add_id(const struct listing *work, json_int_t job)
{
	USING_POOL(work->pool);

	APPEND(*work->ids, job);
}

static bool add_event(const json_t *event, void *context)
{
	SCOPED_POOL;
	struct listing *work = context;
	json_int_t job = get_number(event, "job");
	const char *key = format("%lld %lld %s %d", job, get_number(event, "uid"), get_text_or(event, "op", ""),
				 verdict_of(event));
	bool is_new_job = !work->ids->count || work->ids->items[work->ids->count - 1] != job;

	if (is_new_job)
		add_id(work, job);
	add_to_row(work, key, event,
		   is_new_name(work,
			       format("%s %s", key, get_text_or(event, "path_hex", get_text_or(event, "path", ""))),
			       is_new_job));
	return true;
}

static int by_time(const json_t *a, const json_t *b)
{
	return strcmp(get_text(a, "first"), get_text(b, "first"));
}

json_t *list_accesses(const struct archive *archive, job_ids *ids)
{
	struct listing work = {pool_current(), .rows = json_object(), .ids = ids};
	struct archive events = *archive;
	bool is_read;

	events.query.by_start = events.query.no_events = events.query.with_progress = false;
	is_read = archive_read(&events, add_event, &work);
	pool_empty(&work.job_pool);
	return is_read ? sorted_values(work.rows, by_time) : NULL;
}

static bool note_job(const json_t *record, void *context)
{
	const struct listing *work = context;
	json_int_t job = get_number(record, "job");

	if (strcmp(get_text_or(record, "started", ""), work->until) <= 0 &&
	    !(work->ids->count && work->ids->items[work->ids->count - 1] == job))
		add_id(work, job);
	return true;
}

const char *warn_of_missing_names(const struct archive *archive)
{
	const struct query *query = &archive->query;
	struct archive summaries = *archive;
	job_ids ids = {0};
	const char *warning;

	summaries.query = (struct query){
		query->jobs,	       .cluster = query->cluster, .user = query->user, .account = query->account,
		.since = query->since, .lacks_names = true,	  .no_events = true,   .skips_warnings = true};
	if (!archive_read(&summaries, note_job,
			  &(struct listing){pool_current(), .ids = &ids, .until = query->until ?: "~"}))
		warning = format("can't tell whether any job's records lack names: %s", last_error());
	else if (ids.count)
		warning = format("the records of job %lld%s lack some names, and this may be one", ids.items[0],
				 ids.count > 1 ? format(" and %zu more", ids.count - 1) : "");
	else
		return NULL;
	complain("warning: %s", warning);
	return warning;
}
