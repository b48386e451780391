/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The service's SQLite database. Each thread opens its own. */
#pragma once

#include <sqlite3.h>

#include "records/query.h"

#define SCHEMA_VERSION 1
#define ANY_OWNER (-2)

struct store {
	sqlite3 *database;
	sqlite3_stmt *insert, *mark;
};

/* Makes the schema in a new file, and refuses a newer one. The caller closes it either way. */
bool store_open(struct store *store, const char *path);
void store_close(struct store *store);
#define OPEN_STORE __attribute__((cleanup(store_close)))

bool store_run(const struct store *store, const char *sql);
/*
 * Adds records, skipping those that it has. If any is malformed, it adds none. Call it in a transaction: a failure
 * of the database may leave some added, or roll the whole transaction back.
 */
bool store_add(const struct store *store, const char *lines);
/* Only the records of the uid `owner`, unless that is ANY_OWNER. It may fail after some have been read. */
bool store_query(const struct store *store, const struct query *query, json_int_t owner, record_reader *reader,
		 void *context);
/* Removes some of the records from before a time. Returns true if there may be more. It reports no failure. */
bool store_expire(const struct store *store, int64_t time);

/* A job whose line in sacct may be out of date. */
struct pending {
	const char *cluster;
	json_int_t job, revision, attempts;
};

typedef LIST(struct pending) pendings;

/* Some that are due, all of one cluster. Empty on a failure too. */
pendings store_due(const struct store *store);
/* These do nothing if the job has had new records since store_due(). After a failure, the job is still due. */
void store_postpone(const struct store *store, const struct pending *pending, int64_t delay);
void store_clear_pending(const struct store *store, const struct pending *pending);
