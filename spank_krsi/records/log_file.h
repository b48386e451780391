/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies records to log_dir, where root and the job's owner can read them. A journal goes to JOB.NODE.jsonl. */
#pragma once

#include "util/json.h"

#define PROGRESS_SUFFIX ".progress"
#define DETAILS_INFIX ".more." /* sorts after the journal's file */

/*
 * Adds what log_dir lacks of some records, all of one run and kind: its journal, its details, its profiles, or the
 * progress that replaces its last. It locks the file itself. It waits for log_dir, so not under the node's lock, and at
 * its deadline fails with ERROR_TIMED_OUT.
 */
bool log_file_add(const char *log_dir, const char *lines);
/* The same from the file at this path; one that is gone has none. */
bool log_file_update(const char *log_dir, const char *journal);
/* The text that was kept for a job of that user's, or NULL. */
const char *log_file_read_profile(const char *log_dir, const char *sha256, json_int_t uid);
