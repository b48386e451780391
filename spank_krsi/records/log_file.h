/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies journals to log_dir, as JOB.NODE.jsonl, which root and the job's owner can read. */
#pragma once

#include "records/job.h"

/* Journals of ended jobs wait here while log_dir is full, read-only or away. */
#define UNLOGGED_DIR RUN_DIR "/unlogged"

/* Appends the records that the file lacks. It has a deadline. */
bool log_file_update(const char *log_dir, const char *journal);
/* Keeps an ended job's journal for a later log_file_retry(). */
void log_file_postpone(const struct job *job);
void log_file_retry(const char *log_dir);
