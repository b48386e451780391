/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/schema.h"

#include "accounting/store.h"

#define RECORDS_AT_ONCE 2000LL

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

	/* move_records() does the rest. */
	"DROP INDEX records_by_owner; DROP INDEX records_by_time; DROP INDEX records_by_alias;"
	"ALTER TABLE records RENAME TO old_records;"
	"CREATE TABLE records (id INTEGER PRIMARY KEY, job INTEGER NOT NULL, run TEXT NOT NULL, seq INTEGER NOT NULL,"
	" cluster TEXT NOT NULL, uid INTEGER NOT NULL, type TEXT NOT NULL, time TEXT NOT NULL, arrived INTEGER NOT NULL,"
	" chain BLOB, body TEXT NOT NULL, UNIQUE (job, run, seq));"
	"CREATE TABLE ledger (first INTEGER NOT NULL, anchor BLOB, pruned TEXT, last INTEGER NOT NULL, head BLOB);"
	"INSERT INTO ledger VALUES (1, NULL, NULL, 0, NULL);"
	"CREATE TABLE keys (key INTEGER NOT NULL, job INTEGER NOT NULL, first_seq INTEGER NOT NULL,"
	" last_seq INTEGER NOT NULL, last_id INTEGER NOT NULL, PRIMARY KEY (key, job)) WITHOUT ROWID;"
	"CREATE TABLE profiles (sha256 TEXT NOT NULL, part INTEGER NOT NULL, parts INTEGER NOT NULL, key INTEGER NOT NULL,"
	" arrived INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (sha256, parts, part));"
	"CREATE TABLE outlines (id INTEGER PRIMARY KEY, made INTEGER NOT NULL, body TEXT NOT NULL);"
	"CREATE TABLE sums (job INTEGER NOT NULL, cluster TEXT NOT NULL, started TEXT NOT NULL, nodes INTEGER NOT NULL,"
	" outline INTEGER NOT NULL, counts TEXT NOT NULL, PRIMARY KEY (job, cluster, started)) WITHOUT ROWID;"
	"CREATE TABLE unsummed (job INTEGER NOT NULL, cluster TEXT NOT NULL, due INTEGER NOT NULL,"
	" PRIMARY KEY (job, cluster)) WITHOUT ROWID;",
};

/* -1 on a failure. */
static json_int_t number_from(const struct store *store, const char *sql)
{
	OPEN_ROWS struct rows rows = store_select(store, sql, "");

	return rows_next(&rows) ? row_number(&rows, 0) : rows_are_sound(&rows) ? 0 : -1;
}

static json_int_t schema_version(const struct store *store)
{
	json_int_t version = number_from(store, "PRAGMA user_version");

	if (version <= SCHEMA_VERSION)
		return version;
	set_error("%s has schema %lld, and this release reads up to %d; upgrade krsi-acctd",
		  sqlite3_db_filename(store->database, "main"), version, SCHEMA_VERSION);
	return -1;
}

static json_int_t has_old_records(const struct store *store)
{
	return number_from(store, "SELECT count(*) FROM sqlite_master WHERE name = 'old_records'");
}

/* Returns how many it moved, or -1. */
static json_int_t move_some(const struct store *store)
{
	SCOPED_POOL;
	OPEN_ROWS struct rows rows = store_select(
		store,
		"SELECT rowid, body, job, run, seq, cluster, uid, type, time FROM old_records ORDER BY rowid LIMIT ?",
		"n", RECORDS_AT_ONCE);
	arrivals moved = {0};
	json_int_t last = 0;

	while (rows_next(&rows)) {
		const char *line = format("%s", row_text(&rows, 1));

		last = row_number(&rows, 0);
		/* One that was damaged is kept too. */
		APPEND(moved, {json_loads(line, 0, NULL)
				       ?: json_pack("{sI ss sI ss sI ss ss}", "job", row_number(&rows, 2), "run",
						    row_text(&rows, 3), "seq", row_number(&rows, 4), "cluster",
						    row_text(&rows, 5), "uid", row_number(&rows, 6), "type",
						    row_text(&rows, 7), "time", row_text(&rows, 8)),
			       line});
	}
	return rows_are_sound(&rows) && store_insert(store, moved, false) &&
			       store_change(store, "DELETE FROM old_records WHERE rowid <= ?", "n", last)
		       ? (json_int_t)moved.count
		       : -1;
}

/* Each lot is a transaction, so a kill loses nothing, and the new records take the room of the old. */
static bool move_records(const struct store *store)
{
	json_int_t moved = has_old_records(store), total = 0;

	if (moved <= 0)
		return !moved;
	while (moved) {
		if (!store_run(store, "BEGIN IMMEDIATE") || !store_end(store, (moved = move_some(store)) >= 0))
			return false;
		if (moved && !total)
			complain("moving the records to schema %d; nodes keep theirs until that is done",
				 SCHEMA_VERSION);
		total += moved;
	}
	if (total)
		complain("moved %lld records", total);
	return store_run(store, "DROP TABLE old_records");
}

bool store_open(struct store *store, const char *path)
{
	json_int_t version = store_connect(store, path) ? schema_version(store) : -1;

	/* A node forgets what we acknowledge, so it must outlast a power cut. */
	if (version < 0 ||
	    !store_run(store,
		       "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864;"
		       "PRAGMA cache_size = -8192"))
		return false;
	for (; version < SCHEMA_VERSION; version++)
		if (!store_run(store, format("BEGIN IMMEDIATE; %s PRAGMA user_version = %lld; COMMIT",
					     migrations[version], version + 1)))
			return false;
	return move_records(store);
}

bool store_open_current(struct store *store, const char *path)
{
	json_int_t version = store_connect(store, path) ? schema_version(store) : -1;

	return version >= 0 &&
	       ((version == SCHEMA_VERSION && !has_old_records(store)) ||
		fail("%s is of an older release; start krsi-acctd, which brings it up to date", path)) &&
	       store_run(store, "PRAGMA cache_size = -512");
}
