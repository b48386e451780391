/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A report is one JSON object. These are its tables, for every style of output. */
#pragma once

#include "util/json.h"

struct section {
	const char *key, *title;
	const char *columns;
	const char *label, *measure; /* the columns that its chart shows; NULL for no chart */
};

enum { BY_USER, BY_ACCOUNT, BY_PROFILE, BY_RULE, WOULD_DENY, GAPS, CHANGES, ACCESSES, SECTION_COUNT };

extern const struct section sections[SECTION_COUNT];

void print_html_report(const json_t *report);
