/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies journals to log_dir, as JOB.NODE.jsonl, which root and the job's owner can read. */
#pragma once

#include "util/json.h"

#define PROGRESS_SUFFIX ".progress"

/*
 * Appends the records that the file lacks, from the journal at this path; one that is gone has none. It locks the file
 * itself. It waits for log_dir, so not under the node's lock, and at its deadline fails with ERROR_TIMED_OUT.
 */
bool log_file_update(const char *log_dir, const char *journal);
/* Replaces a run's record of progress, which has a file of its own until the summary is there. It waits likewise. */
bool log_file_put_progress(const char *log_dir, const json_t *progress);
