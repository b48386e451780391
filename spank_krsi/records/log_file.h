/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies journals to log_dir, as JOB.NODE.jsonl, which root and the job's owner can read. */
#pragma once

#include "records/job.h"

/* Journals of ended jobs wait here while log_dir is full, read-only or away. */
#define UNLOGGED_DIR RUN_DIR "/unlogged"

/*
 * Appends the records that the file lacks, from the journal at this path; one that can't be read has none. It locks
 * the file itself. It waits for log_dir, so not under the node's lock, and at its deadline fails with
 * ERROR_TIMED_OUT.
 */
bool log_file_update(const char *log_dir, const char *journal);
/* Moves an ended job's journal to UNLOGGED_DIR. If that is full, or the move fails, it silently does nothing. */
void log_file_postpone(const struct job *job);
/* Logs and removes what was postponed, until a failure or a deadline. The rest waits for the next call. */
void log_file_retry(const char *log_dir);
