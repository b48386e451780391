/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies journals to log_dir, as JOB.NODE.jsonl, which root and the job's owner can read. */
#pragma once

#include <stdbool.h>

/*
 * Appends the records that the file lacks, from the journal at this path; one that is gone has none. It locks the file
 * itself. It waits for log_dir, so not under the node's lock, and at its deadline fails with ERROR_TIMED_OUT.
 */
bool log_file_update(const char *log_dir, const char *journal);
