/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/store.h"

#include <stdarg.h>

#include "records/journal.h"
#include "util/clock.h"

#define BUSY_TIMEOUT (30 * SECOND)
/* Gives a job's other nodes time to report, so that most jobs cost slurmdbd one write. */
#define GATHERING_TIME (2LL * SECOND)
/* A job that is still running by then is marked as unreported, in case its nodes crash. */
#define START_NOTICE_TIME (300LL * SECOND)

/* Each takes the schema from one version to the next. A released one never changes. */
static const char *const migrations[SCHEMA_VERSION] = {
	"CREATE TABLE records (job INTEGER NOT NULL, run TEXT NOT NULL, seq INTEGER NOT NULL, cluster TEXT NOT NULL,"
	" uid INTEGER NOT NULL, type TEXT NOT NULL, time TEXT NOT NULL, alias TEXT, body TEXT NOT NULL, UNIQUE (job, run, seq));"
	"CREATE INDEX records_by_owner ON records (uid, job);"
	"CREATE INDEX records_by_time ON records (time);"
	"CREATE INDEX records_by_alias ON records (alias) WHERE alias IS NOT NULL;"
	"CREATE TABLE pending (cluster TEXT NOT NULL, job INTEGER NOT NULL, due INTEGER NOT NULL, revision INTEGER NOT NULL,"
	" attempts INTEGER NOT NULL, PRIMARY KEY (cluster, job)) WITHOUT ROWID;"
	"CREATE INDEX pending_by_due ON pending (due);",
};

static bool store_failed(const struct store *store)
{
	return fail("%s: %s", sqlite3_db_filename(store->database, "main"), sqlite3_errmsg(store->database));
}

bool store_run(const struct store *store, const char *sql)
{
	return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK || store_failed(store);
}

static void finalise(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define FINALISED __attribute__((cleanup(finalise)))

static sqlite3_stmt *prepare(const struct store *store, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL);
	return statement;
}

/* Binds a value for each letter (t: text; n: json_int_t), and takes the first step. */
static int start(sqlite3_stmt *statement, const char *types, ...)
{
	va_list values;

	sqlite3_reset(statement);
	va_start(values, types);
	for (int i = 0; statement && types[i]; i++) {
		if (types[i] == 't')
			sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, va_arg(values, json_int_t));
	}
	va_end(values);
	return statement ? sqlite3_step(statement) : SQLITE_ERROR;
}

static int schema_version(const struct store *store)
{
	FINALISED sqlite3_stmt *statement = prepare(store, "PRAGMA user_version");

	return start(statement, "") == SQLITE_ROW ? sqlite3_column_int(statement, 0) : -1;
}

bool store_open(struct store *store, const char *path)
{
	int version;

	*store = (struct store){0};
	if (sqlite3_open(path, &store->database) != SQLITE_OK)
		return fail("%s: %s", path, sqlite3_errmsg(store->database));
	sqlite3_busy_timeout(store->database, BUSY_TIMEOUT);
	if ((version = schema_version(store)) < 0)
		return store_failed(store);
	if (version > SCHEMA_VERSION)
		return fail("%s has schema %d, and this release reads up to %d; upgrade krsi-acctd", path, version,
			    SCHEMA_VERSION);
	/* A node forgets what we acknowledge, so it must outlast a power cut. */
	if (!store_run(store,
		       "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864"))
		return false;
	for (; version < SCHEMA_VERSION; version++)
		if (!store_run(store, format("BEGIN IMMEDIATE; %s PRAGMA user_version = %d; COMMIT",
					     migrations[version], version + 1)))
			return false;
	store->insert = prepare(store, "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
	store->mark = prepare(store, "INSERT INTO pending VALUES (?1, ?2, ?3, 0, 0) ON CONFLICT (cluster, job)"
				     " DO UPDATE SET due = min(due, ?3), revision = revision + 1, attempts = 0");
	return (store->insert && store->mark) || store_failed(store);
}

void store_close(struct store *store)
{
	sqlite3_finalize(store->insert);
	sqlite3_finalize(store->mark);
	sqlite3_close(store->database);
}

/* Newer progress takes the place of older, and a summary of any. */
static bool make_way(const struct store *store, const json_t *record)
{
	FINALISED sqlite3_stmt *statement =
		is_type(record, "progress") || is_type(record, "summary")
			? prepare(store, "DELETE FROM records WHERE job = ? AND run = ? AND seq = ? AND time < ?")
			: NULL;

	return !statement ||
	       start(statement, "ntnt", get_number(record, "job"), get_text(record, "run"), PROGRESS_SEQ,
		     is_type(record, "summary") ? "~" : get_text(record, "time")) == SQLITE_DONE ||
	       store_failed(store);
}

static bool insert(const struct store *store, const json_t *record, const char *line)
{
	const char *cluster = get_text(record, "cluster");
	json_int_t job = get_number(record, "job"),
		   due = wall_time() + (is_type(record, "start") ? START_NOTICE_TIME : GATHERING_TIME);

	if (!make_way(store, record))
		return false;
	if (start(store->insert, "ntntntttt", job, get_text(record, "run"), get_number(record, "seq"), cluster,
		  get_number(record, "uid"), get_text(record, "type"), get_text(record, "time"),
		  get_text(record, "alias"), line) != SQLITE_DONE)
		return store_failed(store);
	return !sqlite3_changes(store->database) || is_type(record, "event") || is_type(record, "progress") ||
	       start(store->mark, "tnn", cluster, job, due) == SQLITE_DONE || store_failed(store);
}

bool store_add(const struct store *store, const char *lines)
{
	strings all = words(lines, "\n");
	LIST(const json_t *) records = {0};

	FOR_EACH(line, all) {
		APPEND(records, json_loads(*line, JSON_REJECT_DUPLICATES, NULL));
		if (!is_well_formed(records.items[records.count - 1]))
			return fail("record %zu is malformed", records.count);
	}
	for (size_t i = 0; i < records.count; i++)
		if (!insert(store, records.items[i], all.items[i]))
			return false;
	return true;
}

/* Narrows by whatever has an index; query_matches() has the last word. All text is bound, never spliced. */
static const char *selection_for(const struct query *query, json_int_t owner)
{
	strings conditions = {0}, jobs = {0};

	APPEND(conditions, "(?1 IS NULL OR cluster = ?1)");
	FOR_EACH(job, query->jobs)
		APPEND(jobs, format("%lld", *job));
	if (jobs.count)
		APPEND(conditions, format("job IN (%s)", join(jobs, ",")));
	if (owner != ANY_OWNER)
		APPEND(conditions, format("%suid = %lld", query->alias ? "+" : "", owner));
	if (query->alias)
		APPEND(conditions, "alias = ?2");
	if (query->since)
		APPEND(conditions, "time >= ?3");
	if (query->from_job)
		APPEND(conditions, format("%sjob >= %lld", query->alias ? "+" : "", query->from_job));
	if (query->no_events)
		APPEND(conditions, "type != 'event'");
	return format("SELECT body FROM records WHERE %s ORDER BY job, run, seq", join(conditions, " AND "));
}

bool store_query(const struct store *store, const struct query *query, json_int_t owner, record_reader *reader,
		 void *context)
{
	FINALISED sqlite3_stmt *statement = prepare(store, selection_for(query, owner));
	int result;

	for (result = start(statement, "ttt", query->cluster, query->alias, query->since); result == SQLITE_ROW;
	     result = sqlite3_step(statement)) {
		SCOPED_POOL;
		const json_t *record = json_loads((const char *)sqlite3_column_text(statement, 0), 0, NULL);

		if (record && query_matches(query, record) && !reader(record, context))
			return false;
	}
	return result == SQLITE_DONE || store_failed(store);
}

bool store_expire(const struct store *store, int64_t time)
{
	FINALISED sqlite3_stmt *statement = prepare(
		store, "DELETE FROM records WHERE rowid IN (SELECT rowid FROM records WHERE time < ? LIMIT 2000)");

	return start(statement, "t", time_text(time)) == SQLITE_DONE && sqlite3_changes(store->database);
}

pendings store_due(const struct store *store)
{
	FINALISED sqlite3_stmt *statement = prepare(
		store, "SELECT cluster, job, revision, attempts FROM pending WHERE due <= ? ORDER BY due LIMIT 100");
	pendings due = {0};

	for (int result = start(statement, "n", (json_int_t)wall_time()); result == SQLITE_ROW;
	     result = sqlite3_step(statement)) {
		const char *cluster = format("%s", sqlite3_column_text(statement, 0));

		if (!due.count || same(cluster, due.items[0].cluster))
			APPEND(due, {cluster, sqlite3_column_int64(statement, 1), sqlite3_column_int64(statement, 2),
				     sqlite3_column_int64(statement, 3)});
	}
	return due;
}

void store_postpone(const struct store *store, const struct pending *pending, int64_t delay)
{
	FINALISED sqlite3_stmt *statement = prepare(
		store,
		"UPDATE pending SET due = ?, attempts = attempts + 1 WHERE cluster = ? AND job = ? AND revision = ?");

	start(statement, "ntnn", (json_int_t)wall_time() + delay, pending->cluster, pending->job, pending->revision);
}

void store_clear_pending(const struct store *store, const struct pending *pending)
{
	FINALISED sqlite3_stmt *statement =
		prepare(store, "DELETE FROM pending WHERE cluster = ? AND job = ? AND revision = ?");

	start(statement, "tnn", pending->cluster, pending->job, pending->revision);
}
