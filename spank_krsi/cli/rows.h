/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An array of objects as a table. Whatever is in a value stays text, in each style. */
#pragma once

#include <stdio.h>

#include "util/json.h"

/* `columns` has the keys, with spaces between. */
void print_table(const json_t *rows, const char *columns);
void print_csv(const json_t *rows, const char *columns);
/* With NULL, the heading. */
void write_csv_row(FILE *stream, const json_t *row, const char *columns);
void write_html_table(FILE *stream, const json_t *rows, const char *columns);

/* A value for people; safe for a terminal. */
const char *cell_text(const json_t *value);
const char *html_text(const char *text);
