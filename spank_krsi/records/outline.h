/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * To a report, most jobs are only counts, under a user, an account, some profiles and some rules. That much is a job's
 * outline. The service adds up the jobs that have the same, and sends one record of type "jobs" for them all.
 */
#pragma once

#include "records/tally.h"

/* Denied, audited, and then each rule's count and routine part. */
typedef LIST(json_int_t) outline_counts;

/* NULL for a job that a report must list by itself. Jobs with the same outline have the same text for it. */
json_t *outline_of(const struct tally *tally, outline_counts *counts);
/* Makes an outline into the record for some jobs. `last` is the highest id, and `members` may be NULL. */
void outline_add_sums(json_t *outline, json_int_t jobs, json_int_t last, outline_counts counts, const char *members);
/* Such a record as one tally, which points into it. Its `about` has the `members`: "JOB:NODES JOB:NODES". */
struct tally outline_tally(const json_t *record);
