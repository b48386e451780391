/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The service's SQLite database. Each thread opens its own. */
#pragma once

#include <sqlite3.h>

#include "util/json.h"

#define MAX_STATEMENTS 48

struct store {
	sqlite3 *database;
	struct statement {
		const char *sql;
		sqlite3_stmt *prepared;
	} *statements;
};

/* Makes the file if need be, but not the schema. The caller closes it either way. */
bool store_connect(struct store *store, const char *path);
void store_close(struct store *store);
#define OPEN_STORE __attribute__((cleanup(store_close)))

/* Sets the error, and returns false. */
bool store_failed(const struct store *store);
/* Any number of statements, with no values. */
bool store_run(const struct store *store, const char *sql);
/* Commits, or else rolls back and keeps the error. */
bool store_end(const struct store *store, bool commits);

/*
 * One statement, which must be a literal, since it is prepared once. Each letter of `types` binds a value: t for text,
 * n for a json_int_t, and h for a digest's bytes. No text is ever spliced into SQL.
 */
bool store_change(const struct store *store, const char *sql, const char *types, ...);

struct rows {
	const struct store *store;
	sqlite3_stmt *statement;
	int result;
};

/* The same for a SELECT, which can't be begun again until these rows are closed. The values must outlast them. */
struct rows store_select(const struct store *store, const char *sql, const char *types, ...);
void rows_close(struct rows *rows);
#define OPEN_ROWS __attribute__((cleanup(rows_close)))
/* Moves to the first row, or the next. */
bool rows_next(struct rows *rows);
/* False, with the error set, if the last move failed. */
bool rows_are_sound(const struct rows *rows);
json_int_t row_number(const struct rows *rows, int column);
/* It lasts until the next move. NULL reads as "". */
const char *row_text(const struct rows *rows, int column);
/* All zeros unless the column holds one. */
void row_digest(const struct rows *rows, int column, void *digest);
