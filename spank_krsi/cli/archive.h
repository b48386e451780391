/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the commands get records: the accounting service, or else log_dir. */
#pragma once

#include "job/node.h"
#include "records/query.h"
#include "records/tally.h"

struct archive {
	struct node node;
	struct query query;
	strings jobs;	  /* as the user wrote them */
	const char *path; /* the same */
	bool is_local;
	bool is_other_cluster;
	const char *doubt; /* why finding no records would prove nothing */

	/* From archive_describe(). */
	bool reads_all;	    /* and not only this user's records */
	const char *pruned; /* retention has removed records up to this time */
	const json_t *head; /* of the service's chain, for those who read all */
};

#define SOURCE_OPTIONS(archive) \
	{"cluster", 'M', "NAME", "That cluster's jobs, if it shares the accounting service", \
	 .value = &(archive).query.cluster}, \
	{ \
		"local", 0, NULL, "Read this node's log_dir, not the accounting service", .flag = &(archive).is_local \
	}

#define FILTER_OPTIONS(archive) \
	{"jobs", 'j', "ID,...", "Only these jobs", .values = &(archive).jobs}, \
		{"user", 'u', "NAME", "Only this user's", .value = &(archive).query.user}, \
		{"account", 'A', "NAME", "Only this account's", .value = &(archive).query.account}, \
		{"starttime", 'S', "TIME", "From this time, as for sacct: 2026-03-01, 14:30, now-2days", \
		 .value = &(archive).query.since}, \
		{"endtime", 'E', "TIME", "Until this time", .value = &(archive).query.until}, SOURCE_OPTIONS(archive)

#define PATH_OPTION(archive) \
	{"path", 0, "PATH", "Only what was done to this file, or beneath this directory", .value = &(archive).path}

/*
 * Call it before the rest. It reads the configuration, and turns job ids and times into the query's form. It fails
 * on a malformed one, but an array task that nobody knows only matches nothing.
 */
bool archive_prepare(struct archive *archive, strings more_jobs);
/*
 * If it can't connect to the service, it warns, sets `is_local`, and reads log_dir. Any later failure is returned,
 * perhaps after some records have been read.
 */
bool archive_read(struct archive *archive, record_reader *reader, void *context);

/* The tally is freed when this returns. */
typedef void tally_reader(const struct tally *tally, void *context);

/* One job at a time, so that a million need no more memory than one. It fails as archive_read() does. */
bool archive_tally(struct archive *archive, tally_reader *reader, void *context);
/* The same, but the tallies have no events. `each` gets every record instead, before its job's tally. */
bool archive_scan(struct archive *archive, record_reader *each, tally_reader *reader, void *context);
/* The same as archive_tally() for some jobs, in rising order, in place of the query's own. */
bool archive_tally_jobs(const struct archive *archive, job_ids ids, tally_reader *reader, void *context);
bool archive_describe(struct archive *archive);
/* Adds `cluster`, `source`, `since`, `until` and `filter` to a report, once it has been read. */
void archive_label(const struct archive *archive, json_t *report);
/* Whether the query is of one job, some of whose nodes haven't reported. False if it can't tell. */
bool archive_lacks_totals(const struct archive *archive);
/* The state of the query's one job, as squeue has it: "RUNNING", or "" once it is over. NULL if Slurm didn't say. */
const char *archive_job_state(const struct archive *archive);
/* srun and sbatch --wait return before the epilog has run. Returns true if it waited for that. */
bool archive_await_epilogs(struct archive *archive);
/* Says that there are no records, and why that may be. Returns EXIT_NO. */
int archive_found_nothing(const struct archive *archive);
/* As Slurm prints it. */
const char *job_label(const json_t *record);
