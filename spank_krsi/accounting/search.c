/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/search.h"

#include "accounting/ledger.h"
#include "accounting/sums.h"
#include "records/journal.h"

/* The columns spare most records from being parsed; query_matches() has the last word. */
static bool read_job(const struct search *search, const struct candidates *at)
{
	const struct query *query = search->query;
	OPEN_ROWS struct rows rows = store_select(
		search->store,
		"SELECT body FROM records WHERE job = ?1 AND seq BETWEEN ?2 AND ?3 AND NOT (seq > ?4 AND seq < ?5)"
		" AND (?6 IS NULL OR cluster = ?6) AND (?7 OR uid = ?8) AND time BETWEEN ?9 AND ?10 AND NOT (?11 AND type = 'event')"
		" ORDER BY run, seq",
		"nnnnntnnttn", at->job, at->first_seq, at->last_seq, DETAILS_SEQ,
		query->no_events || query->no_details ? DETAILS_END_SEQ : 0, query->cluster,
		(json_int_t)(search->owner == ANY_OWNER), search->owner,
		query->since && !query->by_start ? query->since : "",
		query->until && !query->by_start ? query->until : "~", (json_int_t)query->no_events);

	while (rows_next(&rows)) {
		SCOPED_POOL;
		const json_t *record = json_loads(row_text(&rows, 0), 0, NULL);

		if (record && query_matches(query, record) && !search->reader(record, search->context))
			return false;
	}
	return rows_are_sound(&rows);
}

static bool read_jobs(const struct search *search)
{
	struct candidates candidates = candidates_of(search->store, search->query, search->owner);
	SUMMING struct summing summing = {.search = search};

	while (candidates_next(&candidates)) {
		enum summed summed = search->query->sums_jobs ? summing_add(&summing, candidates.job) : NOT_SUMMED;

		if (summed == SUMMING_FAILED || (summed == NOT_SUMMED && !read_job(search, &candidates)))
			return false;
	}
	return !candidates.has_failed && summing_flush(&summing);
}

static bool read_source(const struct search *search)
{
	json_t *record = json_pack("{ss sb}", "type", "source", "reads_all", search->owner == ANY_OWNER);
	struct ledger ledger;

	if (!ledger_read(search->store, &ledger))
		return false;
	set_text(record, "pruned", ledger.pruned);
	if (search->owner == ANY_OWNER)
		json_object_set_new(record, "head", json_loads(ledger_head_line(&ledger), 0, NULL));
	return search->reader(record, search->context);
}

static bool stop_at_first(const json_t *record, void *context)
{
	*(bool *)context = record;
	return false;
}

/* A user may read the rules that one of their jobs had. */
static bool read_text(const struct search *search)
{
	const char *sha256 = search->query->text_of;
	bool may_read = search->owner == ANY_OWNER;
	bool is_sound = may_read || read_jobs(&(struct search){search->store, &(struct query){.profile = sha256},
							       search->owner, stop_at_first, &may_read});
	OPEN_ROWS struct rows rows = store_select(
		search->store, "SELECT part, parts, text FROM profiles WHERE sha256 = ? ORDER BY parts, part", "t",
		sha256);

	while (may_read && rows_next(&rows)) {
		SCOPED_POOL;

		if (!search->reader(json_pack("{ss sI sI ss}", "type", "profile", "part", row_number(&rows, 0), "parts",
					      row_number(&rows, 1), "text", row_text(&rows, 2)),
				    search->context))
			return false;
	}
	return (may_read || is_sound) && rows_are_sound(&rows);
}

bool store_query(const struct store *store, const struct query *query, json_int_t owner, record_reader *reader,
		 void *context)
{
	const struct search search = {store, query, owner, reader, context};

	return (!query->with_source || read_source(&search)) &&
	       (query->text_of ? read_text(&search) : read_jobs(&search));
}
