/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A report as one HTML page that needs nothing else: no script, font or image. */
#pragma once

#include "cli/rows.h"

/* Its head, and what the report is of: the fields from archive_label() and reconciliation_label(). */
void page_begin(FILE *stream, const char *title, const json_t *report);
/* `labels` has a key of the totals and its caption, and then the next. */
void page_cards(FILE *stream, const json_t *totals, strings labels);
void page_end(FILE *stream);
const char *html_field(const json_t *object, const char *key);
