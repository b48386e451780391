/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of an auditor's folder, written as they are read, so that a year needs no more memory than a day. */
#pragma once

#include <stdio.h>

#include "util/json.h"

struct folder_file {
	const char *name;
	FILE *stream;
};

struct folder {
	const char *path;
	int directory;
	bool is_new, has_failed;
	struct pool *pool;
	LIST(struct folder_file) files;
};

/* Makes it, for its owner alone, unless it is there and empty. */
bool folder_open(struct folder *folder, const char *path);
/* The stream is the folder's to close. After a failure it is one that discards, and folder_close() fails. */
FILE *folder_add(struct folder *folder, const char *name);
/* Writes SHA256SUMS. If that fails, or `is_whole` is false, it removes all that it wrote and keeps the error. */
bool folder_close(struct folder *folder, bool is_whole);

#define ROWS_ON_PAGE 2000

/* A table as NAME.csv and NAME.json. The caller sets the first three. */
struct sheet {
	const char *name, *title, *columns;
	json_int_t count;
	json_t *shown; /* its first rows */
	struct pool *pool;
	FILE *csv, *json;
};

void sheet_begin(struct sheet *sheet, struct folder *folder);
/* The JSON has all of the row's fields. */
void sheet_add(struct sheet *sheet, const json_t *row);
void sheet_end(const struct sheet *sheet);
