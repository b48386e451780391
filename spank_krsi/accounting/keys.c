/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/keys.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "records/journal.h"

#define MAX_DEPTH 12 /* a deeper path is found by its ancestor, or one record could have a thousand keys */
#define NO_JOB INT64_MAX
#define VALUE_BITS 56

/* Databases hold these numbers, and the hash below. */
enum kind {
	KEY_UID = 1,
	KEY_USER,
	KEY_ACCOUNT,
	KEY_ALIAS,
	KEY_RULE,
	KEY_PATH,
	KEY_PROFILE,
	KEY_DAY,
	KEY_START_DAY,
	KEY_LACKS_NAMES
};

typedef LIST(json_int_t) keys;

static json_int_t key_of_number(enum kind kind, uint64_t number)
{
	return (json_int_t)((uint64_t)kind << VALUE_BITS | (number & ((1ULL << VALUE_BITS) - 1)));
}

/* FNV-1a. */
static json_int_t key_of_bytes(enum kind kind, const char *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	while (size--)
		hash = (hash ^ (unsigned char)*bytes++) * 0x100000001b3ULL;
	return key_of_number(kind, hash ^ hash >> VALUE_BITS);
}

static json_int_t key_of_text(enum kind kind, const char *text)
{
	return key_of_bytes(kind, text, strlen(text));
}

/* 2026-03-01 is 20260301, so that these are in order. */
static json_int_t key_of_day(enum kind kind, const char *time)
{
	uint64_t day = 0;

	for (size_t i = 0; time[i] && i < strlen("2026-03-01"); i++)
		if (time[i] >= '0' && time[i] <= '9')
			day = 10 * day + (uint64_t)(time[i] - '0');
	return key_of_number(kind, day);
}

json_int_t key_of_profile(const char *sha256)
{
	return key_of_bytes(KEY_PROFILE, sha256, strnlen(sha256, SHORTEST_HASH));
}

/* From the top down. */
static void add_path(keys *list, const char *path)
{
	if (*path == '@')
		APPEND(*list, key_of_bytes(KEY_PATH, path, strcspn(path, "/")));
	for (size_t depth = 0, length = 0; path[length] == '/' && path[length + 1] && depth < MAX_DEPTH; depth++) {
		length += 1 + strcspn(path + length + 1, "/");
		APPEND(*list, key_of_bytes(KEY_PATH, path, length));
	}
}

static void add_text(keys *list, enum kind kind, const char *text)
{
	if (text)
		APPEND(*list, key_of_text(kind, kind == KEY_ACCOUNT ? lower_case(text) : text));
}

static keys keys_of_record(const json_t *record)
{
	keys list = {0};
	json_t *profile;
	size_t index;

	APPEND(list, key_of_number(KEY_UID, (uint64_t)get_number(record, "uid")));
	APPEND(list, key_of_day(KEY_DAY, get_text_or(record, "time", "")));
	APPEND(list, key_of_day(KEY_START_DAY, get_text_or(record, "started", "")));
	add_text(&list, KEY_USER, get_text(record, "user"));
	add_text(&list, KEY_ACCOUNT, get_text(record, "account"));
	add_text(&list, KEY_ALIAS, get_text(record, "alias"));
	add_text(&list, KEY_RULE, get_text(record, "rule"));
	add_path(&list, get_text_or(record, "path", ""));
	if (get_number(record, "missing"))
		APPEND(list, key_of_number(KEY_LACKS_NAMES, 0));
	json_array_foreach(begins_policy(record) ? json_object_get(record, "profiles") : NULL, index, profile)
		APPEND(list, key_of_profile(get_text_or(profile, "sha256", "")));
	return list;
}

static bool write_posting(const struct indexing *work, const struct posting *posting)
{
	return store_change(work->store,
			    "INSERT INTO keys VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (key, job) DO UPDATE SET"
			    " first_seq = min(first_seq, ?3), last_seq = max(last_seq, ?4), last_id = max(last_id, ?5)",
			    "nnnnn", posting->key, work->job, posting->first_seq, posting->last_seq, posting->last_id);
}

bool keys_flush(struct indexing *work)
{
	FOR_EACH(posting, work->open)
		if (!write_posting(work, posting))
			return false;
	work->open.count = 0;
	return true;
}

static struct posting *posting_for(struct indexing *work, json_int_t key, json_int_t seq)
{
	FOR_EACH(posting, work->open)
		if (posting->key == key)
			return posting;
	APPEND(work->open, {key, seq, seq, 0});
	return &work->open.items[work->open.count - 1];
}

bool keys_add(struct indexing *work, const json_t *record, json_int_t id)
{
	json_int_t seq = get_number(record, "seq");
	keys list = keys_of_record(record);
	size_t kept = 0;

	if (work->job != get_number(record, "job") && !keys_flush(work))
		return false;
	work->job = get_number(record, "job");
	FOR_EACH(key, list) {
		struct posting *posting = posting_for(work, *key, seq);

		*posting = (struct posting){*key, MIN(posting->first_seq, seq), MAX(posting->last_seq, seq), id};
	}
	FOR_EACH(posting, work->open) {
		if (posting->last_id == id)
			work->open.items[kept++] = *posting;
		else if (!write_posting(work, posting))
			return false;
	}
	work->open.count = kept;
	return true;
}

bool keys_remove(const struct store *store, const json_t *record, json_int_t id)
{
	keys list = keys_of_record(record);

	FOR_EACH(key, list)
		if (!store_change(store, "DELETE FROM keys WHERE key = ? AND job = ? AND last_id <= ?", "nnn", *key,
				  get_number(record, "job"), id))
			return false;
	return true;
}

bool keys_lead_to(const struct store *store, const json_t *record)
{
	keys list = keys_of_record(record);

	FOR_EACH(key, list) {
		OPEN_ROWS struct rows rows = store_select(
			store, "SELECT 1 FROM keys WHERE key = ? AND job = ? AND ? BETWEEN first_seq AND last_seq",
			"nnn", *key, get_number(record, "job"), get_number(record, "seq"));

		if (!rows_next(&rows))
			return false;
	}
	return true;
}

/* At the next job that has the key. */
struct cursor {
	json_int_t key, job, first_seq, last_seq;
};

/* One condition of a query. A job meets it by having any of the keys. */
struct term {
	LIST(struct cursor) cursors;
	bool narrows; /* within a job too. Progress has no keys, and must not be left out by the others */
};

static void add_term(struct candidates *candidates, keys list, bool narrows)
{
	struct term term = {.narrows = narrows};

	FOR_EACH(key, list)
		APPEND(term.cursors, {.key = *key, .job = -1});
	APPEND(candidates->terms, term);
}

static void add_simple_term(struct candidates *candidates, enum kind kind, const char *text, bool narrows)
{
	keys list = {0};
	uint64_t uid;

	add_text(&list, kind, text);
	if (kind == KEY_USER && parse_number(text, UINT32_MAX, &uid))
		APPEND(list, key_of_number(KEY_UID, uid));
	if (text)
		add_term(candidates, list, narrows);
}

static void add_paths_term(struct candidates *candidates, strings paths)
{
	keys list = {0};

	FOR_EACH(path, paths) {
		keys ancestors = {0};

		add_path(&ancestors, *path);
		if (!ancestors.count)
			return;
		APPEND(list, ancestors.items[ancestors.count - 1]);
	}
	add_term(candidates, list, true);
}

static void add_days_term(struct candidates *candidates, const struct query *query)
{
	enum kind kind = query->by_start ? KEY_START_DAY : KEY_DAY;
	json_int_t last = key_of_day(kind, query->until ?: "9999-99-99");
	keys list = {0};

	for (json_int_t day = key_of_day(kind, query->since ?: "");; day++) {
		OPEN_ROWS struct rows rows = store_select(
			candidates->store, "SELECT key FROM keys WHERE key BETWEEN ? AND ? LIMIT 1", "nn", day, last);

		if (!rows_next(&rows)) {
			candidates->has_failed |= !rows_are_sound(&rows);
			break;
		}
		APPEND(list, day = row_number(&rows, 0));
	}
	add_term(candidates, list, !query->with_progress);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const json_int_t *)a > *(const json_int_t *)b) - (*(const json_int_t *)a < *(const json_int_t *)b);
}

struct candidates candidates_of(const struct store *store, const struct query *query, json_int_t owner)
{
	struct candidates candidates = {.job = MAX(query->from_job, 1) - 1, .store = store};

	FOR_EACH(job, query->jobs)
		APPEND(candidates.named, *job);
	if (candidates.named.count)
		qsort(candidates.named.items, candidates.named.count, sizeof(json_int_t), compare_numbers);
	if (query->paths.count)
		add_paths_term(&candidates, query->paths);
	if (query->lacks_names)
		add_term(&candidates, (keys){&(json_int_t){key_of_number(KEY_LACKS_NAMES, 0)}, 1}, true);
	add_simple_term(&candidates, KEY_ALIAS, query->alias, false);
	add_simple_term(&candidates, KEY_RULE, query->rule, true);
	add_simple_term(&candidates, KEY_PROFILE,
			query->profile ? copy_text(query->profile, strnlen(query->profile, SHORTEST_HASH)) : NULL,
			true);
	add_simple_term(&candidates, KEY_USER, query->user, false);
	add_simple_term(&candidates, KEY_ACCOUNT, query->account, false);
	if (owner != ANY_OWNER)
		add_term(&candidates, (keys){&(json_int_t){key_of_number(KEY_UID, (uint64_t)owner)}, 1}, false);
	if (query->since || query->until)
		add_days_term(&candidates, query);
	return candidates;
}

static void seek(struct candidates *candidates, struct cursor *cursor, json_int_t from)
{
	OPEN_ROWS struct rows rows = store_select(
		candidates->store,
		"SELECT job, first_seq, last_seq FROM keys WHERE key = ? AND job >= ? ORDER BY job LIMIT 1", "nn",
		cursor->key, from);

	if (rows_next(&rows))
		*cursor =
			(struct cursor){cursor->key, row_number(&rows, 0), row_number(&rows, 1), row_number(&rows, 2)};
	else
		cursor->job = NO_JOB;
	candidates->has_failed |= !rows_are_sound(&rows);
}

/* The first job from this one on that meets the term. If it is this one, the range of its records is narrowed. */
static json_int_t next_meeting(struct candidates *candidates, const struct term *term, json_int_t from)
{
	json_int_t job = NO_JOB, first = INT64_MAX, last = 0;

	FOR_EACH(cursor, term->cursors) {
		if (cursor->job < from)
			seek(candidates, cursor, from);
		job = MIN(job, cursor->job);
		if (cursor->job == from)
			first = MIN(first, cursor->first_seq), last = MAX(last, cursor->last_seq);
	}
	if (term->narrows) {
		candidates->first_seq = MAX(candidates->first_seq, first);
		candidates->last_seq = MIN(candidates->last_seq, last);
	}
	return job;
}

static json_int_t next_named(struct candidates *candidates, json_int_t from)
{
	while (candidates->named.count && *candidates->named.items < from)
		candidates->named.items++, candidates->named.count--;
	return candidates->named.count ? *candidates->named.items : NO_JOB;
}

static json_int_t next_of_all(struct candidates *candidates, json_int_t from)
{
	OPEN_ROWS struct rows rows = store_select(
		candidates->store, "SELECT job FROM records WHERE job >= ? ORDER BY job LIMIT 1", "n", from);
	json_int_t job = rows_next(&rows) ? row_number(&rows, 0) : NO_JOB;

	candidates->has_failed |= !rows_are_sound(&rows);
	return job;
}

/* Each term in turn leaps to its next job, until all are at the same one. */
bool candidates_next(struct candidates *candidates)
{
	json_int_t job = saturating_sum(candidates->job, 1);

	do {
		if (candidates->named.items)
			job = next_named(candidates, job);
		else if (!candidates->terms.count)
			job = next_of_all(candidates, job);
		candidates->job = job;
		candidates->first_seq = 0;
		candidates->last_seq = INT64_MAX;
		FOR_EACH(term, candidates->terms)
			if (job != NO_JOB)
				job = next_meeting(candidates, term, job);
	} while (job != candidates->job && !candidates->has_failed);
	return job != NO_JOB && !candidates->has_failed;
}
