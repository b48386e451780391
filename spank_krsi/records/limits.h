/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job is told when it has used its share of a table that all jobs fill. */
#pragma once

#include "state.h"
#include "util/text.h"

/* As the metrics have them. */
extern const char *const shared_table_names[KRSI_SHARED_TABLES];

/* Takes how often it met each limit. */
strings limit_warnings(const uint64_t *hits);
const char *missing_names_warning(long long count);
