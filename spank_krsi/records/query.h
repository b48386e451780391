/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Choosing among records, and reading them from log_dir. The accounting service answers the same queries. */
#pragma once

#include "util/json.h"

typedef LIST(json_int_t) job_ids;

struct query {
	job_ids jobs;
	const char *alias; /* "41_3", for a job that Slurm no longer knows */
	const char *cluster, *user, *account;
	const char *rule;	   /* keeps only events */
	const char *since, *until; /* as time_text() writes them */
	strings paths;		   /* keeps only the events at or beneath any of these */
	const char *profile;	   /* keeps only the starts and changes with a hash that begins so */
	bool by_start;		   /* the times choose whole jobs, by when they started */
	bool lacks_names;	   /* keeps only the summaries that say some are missing */
	bool no_events, no_details;
	bool with_progress;  /* of the runs that have no summary */
	bool skips_warnings; /* a later read will give any */
	json_int_t from_job; /* only a hint, for going on with an answer that broke off */

	/* Only the service heeds these, and an older one doesn't. */
	bool with_source;    /* the answer begins with a record of type "source" */
	bool sums_jobs;	     /* records of type "jobs" may stand for others; see records/outline.h */
	bool lists_jobs;     /* and they say which */
	const char *text_of; /* the answer is the kept text of the profile with this hash */
};

#define SHORTEST_HASH 8 /* digits, for `profile` */

/*
 * Records come in order of job. The record, and whatever this allocates in the current pool, may be freed once it
 * returns. False makes the reading fail, with the error that this has set.
 */
typedef bool record_reader(const json_t *record, void *context);

/* Doesn't compare `cluster`, which the service does, or `from_job`. */
bool query_matches(const struct query *query, const json_t *record);
/* Whether it is a start or a change. */
bool begins_policy(const json_t *record);
/* The entry of its `profiles` whose hash begins so, or NULL. */
const json_t *profile_with_hash(const json_t *record, const char *start);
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
