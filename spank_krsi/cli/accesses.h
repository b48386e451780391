/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who did what to a path. */
#pragma once

#include "cli/archive.h"

/* A row for each job, operation and verdict among the query's events, by their own times. It appends each job's id. */
json_t *list_accesses(const struct archive *archive, job_ids *ids);
/* Some jobs may have opened the path with no record of it. Returns the warning, or NULL. */
const char *warn_of_missing_names(const struct archive *archive);
