/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Choosing among records, and reading them from log_dir. The accounting service answers the same queries. */
#pragma once

#include "util/json.h"

struct query {
	LIST(json_int_t) jobs;
	const char *alias; /* "41_3", for a job that Slurm no longer knows */
	const char *cluster, *user, *account;
	const char *rule;	   /* keeps only events */
	const char *since, *until; /* as time_text() writes them */
	bool by_start;		   /* the times choose whole jobs, by when they started */
	bool no_events;
	bool with_progress;  /* of the runs that have no summary */
	bool skips_warnings; /* a later read will give any */
	json_int_t from_job; /* only a hint, for going on with an answer that broke off */
};

/*
 * Records come in order of job. The record, and whatever this allocates in the current pool, may be freed once it
 * returns. False makes the reading fail, with the error that this has set.
 */
typedef bool record_reader(const json_t *record, void *context);

/* Doesn't compare `cluster`, which the service does, or `from_job`. */
bool query_matches(const struct query *query, const json_t *record);
json_t *query_json(const struct query *query);
/* Its text belongs to the object. */
struct query query_from_json(const json_t *object);

/* How much of each file has been read, for following. */
typedef json_t log_positions;

/*
 * Reads the files that this user may, and needs no lock. `positions` may be NULL; it grows in the current pool. A
 * missing log_dir is empty, and a damaged file is a warning. It fails on a newer release's records, and on a forbidden
 * file of a job that the query names.
 */
bool query_log_dir(const char *log_dir, const struct query *query, log_positions *positions, record_reader *reader,
		   void *context);
