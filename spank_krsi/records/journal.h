/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A job's records on this node, kept beside its job record. The log file and the accounting service
 * get copies, and know a record by its `run` and `seq`, so a copy can be repeated safely.
 */
#pragma once

#include "records/job.h"
#include "util/clock.h"

#define RECORD_VERSION 1
/* A journal's records are numbered from 1. A run's other records are not in it, and have numbers of their own. */
#define DETAILS_SEQ (1LL << 32) /* the events that krsid took from the second map follow this one */
#define DETAILS_END_SEQ (1LL << 52)
#define PROFILES_SEQ (DETAILS_END_SEQ + 1) /* see records/kept.h */
/* A run has one record of progress at a time, beside its journal. It comes last, and its summary ends it. */
#define PROGRESS_SEQ ((1LL << 53) - 1)
#define PROGRESS_RENEWAL (600LL * SECOND) /* with no news, to show that krsid is still there */
#define MAX_JOURNAL_SIZE (256 << 20)
/* A logger that was stopped while it held a journal must not hold up a job for long. */
#define JOURNAL_TIMEOUT (10LL * SECOND)

struct journal {
	const struct job *job;
	int file;
	json_t *records;
	size_t saved;
};

/*
 * Locks it against the job's other writers, and reads what it holds. The caller closes it either way. After
 * `timeout` it fails with ERROR_TIMED_OUT; under the node's lock, give 0.
 */
bool journal_open(struct journal *journal, const struct job *job, int64_t timeout);
void journal_close(const struct journal *journal);
#define OPEN_JOURNAL __attribute__((cleanup(journal_close)))

/* Adds a record with the fields that all have, for the caller to fill in. */
json_t *journal_add(struct journal *journal, const char *type, int64_t time);
/* The same for a record that no journal holds. */
json_t *record_outside_journal(const struct job *job, const char *type, int64_t time, json_int_t seq);
/* Chains and writes the added records, and then sends them to syslog. Those that alert are queued for krsid. */
bool journal_save(struct journal *journal);
/* The newest record of a type, or NULL. */
json_t *journal_last(const struct journal *journal, const char *type);
const char *journal_path(const struct job *job);

/* Parses the next line that holds a record, and moves past it. A line with no newline yet is left. */
json_t *next_record(const char **text);
/* Whether a journal's text has a record of a type. It parses none. */
bool has_record(const char *text, const char *type);
bool is_type(const json_t *record, const char *type);
/* Whether it has what the accounting service files it by. */
bool is_well_formed(const json_t *record);
/* The names in a record's `profiles`, with commas between. */
const char *profile_names(const json_t *profiles);
