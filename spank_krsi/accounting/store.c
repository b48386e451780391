/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/store.h"

#include <string.h>
#include <syslog.h>

#include "accounting/keys.h"
#include "accounting/ledger.h"
#include "accounting/sums.h"
#include "records/journal.h"
#include "records/syslog.h"
#include "util/clock.h"

/* Gives a job's other nodes time to report, so that most jobs cost slurmdbd one write. */
#define GATHERING_TIME (2LL * SECOND)
/* A job that is still running by then is marked as unreported, in case its nodes crash. */
#define START_NOTICE_TIME (300LL * SECOND)
#define EXPIRED_AT_ONCE 500LL

/* Newer progress takes the place of older, and a summary of any. */
static bool make_way(const struct store *store, const json_t *record)
{
	return !(is_type(record, "progress") || is_type(record, "summary")) ||
	       store_change(store, "DELETE FROM records WHERE job = ? AND run = ? AND seq = ? AND time < ? AND +id < 0",
			    "ntnt", get_number(record, "job"), get_text(record, "run"), PROGRESS_SEQ,
			    is_type(record, "summary") ? "~" : get_text(record, "time"));
}

static bool mark_pending(const struct store *store, const json_t *record)
{
	return is_type(record, "progress") ||
	       store_change(store,
			    "INSERT INTO pending VALUES (?1, ?2, ?3, 0, 0) ON CONFLICT (cluster, job)"
			    " DO UPDATE SET due = min(due, ?3), revision = revision + 1, attempts = 0",
			    "tnn", get_text(record, "cluster"), get_number(record, "job"),
			    (json_int_t)wall_time() + (is_type(record, "start") ? START_NOTICE_TIME : GATHERING_TIME));
}

static bool keep_profile(const struct store *store, const json_t *record)
{
	const char *sha256 = get_text_or(record, "sha256", "");

	return store_change(store, "INSERT OR IGNORE INTO profiles VALUES (?, ?, ?, ?, ?, ?)", "tnnnnt", sha256,
			    get_number(record, "part"), get_number(record, "parts"), key_of_profile(sha256),
			    (json_int_t)wall_time(), get_text_or(record, "text", ""));
}

static bool insert(struct indexing *indexing, struct ledger *ledger, const struct arrival *arrival, bool is_news)
{
	const struct store *store = indexing->store;
	const json_t *record = arrival->record;
	bool is_progress = is_type(record, "progress");
	struct ledger next = *ledger;

	if (is_type(record, "profile"))
		return keep_profile(store, record);
	ledger_link(next.head, arrival->line);
	next.last++;
	if (!make_way(store, record) ||
	    !store_change(
		    store,
		    "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (job, run, seq) DO NOTHING",
		    "nntntnttnht", is_progress ? -(json_int_t)random_id() : next.last, get_number(record, "job"),
		    get_text_or(record, "run", ""), get_number(record, "seq"), get_text_or(record, "cluster", ""),
		    get_number(record, "uid"), get_text_or(record, "type", ""), get_text_or(record, "time", ""),
		    (json_int_t)wall_time(), is_progress ? NULL : next.head, arrival->line))
		return false;
	if (!sqlite3_changes(store->database))
		return true;
	if (!is_progress)
		*ledger = next;
	return (is_progress || keys_add(indexing, record, next.last)) &&
	       (is_type(record, "event") || (sums_forget(store, record) && (!is_news || mark_pending(store, record))));
}

bool store_insert(const struct store *store, arrivals all, bool is_news)
{
	struct indexing indexing = {.store = store};
	struct ledger ledger;

	if (!ledger_read(store, &ledger))
		return false;
	FOR_EACH(arrival, all)
		if (!insert(&indexing, &ledger, arrival, is_news))
			return false;
	return keys_flush(&indexing) && ledger_write(store, &ledger);
}

bool store_add(const struct store *store, const char *lines)
{
	strings texts = words(lines, "\n");
	arrivals all = {0};

	FOR_EACH(line, texts) {
		APPEND(all, {json_loads(*line, JSON_REJECT_DUPLICATES, NULL), *line});
		if (!is_well_formed(all.items[all.count - 1].record))
			return fail("record %zu is malformed", all.count);
	}
	return store_insert(store, all, true) || store_end(store, false);
}

/* The last of the first old records, or 0. One from a node whose clock was ahead must not hold up the rest for ever. */
static json_int_t last_to_expire(const struct store *store, json_int_t first, const char *before)
{
	OPEN_ROWS struct rows rows =
		store_select(store, "SELECT id, time FROM records WHERE id >= ? AND time < ? ORDER BY id LIMIT ?",
			     "ntn", first, time_text(wall_time() + DAY), EXPIRED_AT_ONCE);
	json_int_t last = 0;

	while (rows_next(&rows) && strcmp(row_text(&rows, 1), before) < 0)
		last = row_number(&rows, 0);
	return last;
}

static void tell(int priority, const char *line)
{
	syslog_lines(priority, (strings){&line, 1});
	complain("%s", line);
}

static bool take_oldest(const struct store *store, struct ledger *ledger, int64_t time)
{
	const char *before = time_text(time), *latest = "";
	json_int_t first = ledger->first, last = last_to_expire(store, first, before), unsound = 0;
	OPEN_ROWS struct rows rows =
		store_select(store, "SELECT id, chain, body, time FROM records WHERE id BETWEEN ? AND ? ORDER BY id",
			     "nn", first, last);

	while (rows_next(&rows)) {
		const json_t *record = json_loads(row_text(&rows, 2), 0, NULL);
		const char *written = get_text_or(record, "time", "");
		unsigned char chain[DIGEST_SIZE];

		if (!keys_remove(store, record, row_number(&rows, 0)) || !sums_forget(store, record))
			return false;
		if (strcmp(written, before) < 0 && strcmp(written, latest) > 0)
			latest = written;
		/* Or making a record look old would be a way to have it removed. */
		memcpy(chain, ledger->anchor, DIGEST_SIZE);
		ledger_link(chain, row_text(&rows, 2));
		row_digest(&rows, 1, ledger->anchor);
		unsound += memcmp(chain, ledger->anchor, DIGEST_SIZE) != 0 ||
			   (record && !same(written, row_text(&rows, 3)));
		ledger->first = row_number(&rows, 0) + 1;
	}
	if (ledger->first == first)
		return rows_are_sound(&rows);
	if (!ledger->pruned || strcmp(latest, ledger->pruned) > 0)
		ledger->pruned = *latest ? latest : before;
	tell(unsound ? LOG_ERR : LOG_INFO,
	     json_line(json_pack("{si ss sI sI ss sI}", "v", 1, "type", "expiry", "first", first, "last",
				 ledger->first - 1, "pruned", *latest ? latest : before, "unsound", unsound)));
	return rows_are_sound(&rows);
}

static bool expire_the_rest(const struct store *store, int64_t time)
{
	return store_change(store, "DELETE FROM records WHERE id < 0 AND (time < ? OR arrived < ?)", "tn",
			    time_text(time), (json_int_t)time) &&
	       store_change(
		       store,
		       "DELETE FROM profiles WHERE arrived < ? AND NOT EXISTS (SELECT 1 FROM keys WHERE key = profiles.key)",
		       "n", (json_int_t)time) &&
	       sums_expire(store, time);
}

bool store_expire(const struct store *store, int64_t time)
{
	struct ledger before = {0}, after = {0};
	bool is_done = store_run(store, "BEGIN IMMEDIATE") && ledger_read(store, &before);

	after = before;
	is_done = is_done && take_oldest(store, &after, time) &&
		  (after.first == before.first ? expire_the_rest(store, time)
					       : store_change(store, "DELETE FROM records WHERE id >= ? AND id < ?",
							      "nn", before.first, after.first) &&
							 ledger_write(store, &after));
	if (!store_end(store, is_done))
		complain("can't remove old records: %s", last_error());
	return is_done && after.first > before.first;
}

pendings store_due(const struct store *store)
{
	OPEN_ROWS struct rows rows = store_select(
		store, "SELECT cluster, job, revision, attempts FROM pending WHERE due <= ? ORDER BY due LIMIT 100",
		"n", (json_int_t)wall_time());
	pendings due = {0};

	while (rows_next(&rows))
		if (!due.count || same(row_text(&rows, 0), due.items[0].cluster))
			APPEND(due, {format("%s", row_text(&rows, 0)), row_number(&rows, 1), row_number(&rows, 2),
				     row_number(&rows, 3)});
	return due;
}

void store_postpone(const struct store *store, const struct pending *pending, int64_t delay)
{
	store_change(
		store,
		"UPDATE pending SET due = ?, attempts = attempts + 1 WHERE cluster = ? AND job = ? AND revision = ?",
		"ntnn", (json_int_t)wall_time() + delay, pending->cluster, pending->job, pending->revision);
}

void store_clear_pending(const struct store *store, const struct pending *pending)
{
	store_change(store, "DELETE FROM pending WHERE cluster = ? AND job = ? AND revision = ?", "tnn",
		     pending->cluster, pending->job, pending->revision);
}
