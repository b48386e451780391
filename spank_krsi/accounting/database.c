/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/database.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/digest.h"

#define BUSY_TIMEOUT (30 * SECOND)

bool store_connect(struct store *store, const char *path)
{
	*store = (struct store){.statements = calloc(MAX_STATEMENTS, sizeof(*store->statements))};
	if (!store->statements)
		abort();
	if (sqlite3_open_v2(path, &store->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return fail("%s: %s", path, sqlite3_errmsg(store->database));
	sqlite3_busy_timeout(store->database, BUSY_TIMEOUT);
	return true;
}

void store_close(struct store *store)
{
	for (size_t i = 0; store->statements && i < MAX_STATEMENTS; i++)
		sqlite3_finalize(store->statements[i].prepared);
	free(store->statements);
	sqlite3_close(store->database);
}

bool store_failed(const struct store *store)
{
	return fail("%s: %s", sqlite3_db_filename(store->database, "main"), sqlite3_errmsg(store->database));
}

bool store_run(const struct store *store, const char *sql)
{
	return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK || store_failed(store);
}

bool store_end(const struct store *store, bool commits)
{
	if (commits && store_run(store, "COMMIT"))
		return true;
	sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
	return false;
}

static sqlite3_stmt *prepare(const struct store *store, const char *sql)
{
	struct statement *statement = store->statements;

	while (statement->sql && statement->sql != sql)
		if (++statement == store->statements + MAX_STATEMENTS)
			abort();
	statement->sql = sql;
	if (!statement->prepared)
		sqlite3_prepare_v2(store->database, sql, -1, &statement->prepared, NULL);
	return statement->prepared;
}

static struct rows begin(const struct store *store, const char *sql, const char *types, va_list values)
{
	sqlite3_stmt *statement = prepare(store, sql);

	for (int i = 0; statement && types[i]; i++) {
		if (types[i] == 't')
			sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
		else if (types[i] == 'h')
			sqlite3_bind_blob(statement, i + 1, va_arg(values, const void *), DIGEST_SIZE, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, va_arg(values, json_int_t));
	}
	return (struct rows){store, statement, statement ? SQLITE_ROW : SQLITE_ERROR};
}

struct rows store_select(const struct store *store, const char *sql, const char *types, ...)
{
	struct rows rows;
	va_list values;

	va_start(values, types);
	rows = begin(store, sql, types, values);
	va_end(values);
	return rows;
}

bool store_change(const struct store *store, const char *sql, const char *types, ...)
{
	OPEN_ROWS struct rows rows;
	va_list values;

	va_start(values, types);
	rows = begin(store, sql, types, values);
	va_end(values);
	rows_next(&rows);
	return rows_are_sound(&rows);
}

void rows_close(struct rows *rows)
{
	sqlite3_reset(rows->statement);
}

bool rows_next(struct rows *rows)
{
	return rows->result == SQLITE_ROW && (rows->result = sqlite3_step(rows->statement)) == SQLITE_ROW;
}

bool rows_are_sound(const struct rows *rows)
{
	return rows->result == SQLITE_ROW || rows->result == SQLITE_DONE || store_failed(rows->store);
}

json_int_t row_number(const struct rows *rows, int column)
{
	return sqlite3_column_int64(rows->statement, column);
}

const char *row_text(const struct rows *rows, int column)
{
	return (const char *)sqlite3_column_text(rows->statement, column) ?: "";
}

void row_digest(const struct rows *rows, int column, void *digest)
{
	const void *bytes = sqlite3_column_blob(rows->statement, column);

	if (bytes && sqlite3_column_bytes(rows->statement, column) == DIGEST_SIZE)
		memcpy(digest, bytes, DIGEST_SIZE);
	else
		memset(digest, 0, DIGEST_SIZE);
}
