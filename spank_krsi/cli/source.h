/* Where `log`, `why`, `report` and `suggest` get records: the accounting service, or else log_dir. */
#pragma once

#include "job/node.h"
#include "records/query.h"
#include "records/tally.h"

struct record_source {
	struct node node;
	struct query query;
	strings jobs; /* as the user wrote them */
	bool is_local;
	bool is_quiet; /* a later read will give any warning */
};

#define LOCAL_OPTION(source) \
	{"local", 0, NULL, "Read this node's log_dir, not the accounting service", .flag = &(source).is_local}

#define FILTER_OPTIONS(source) \
	{"jobs", 'j', "ID,...", "Only these jobs", .values = &(source).jobs}, \
		{"user", 'u', "NAME", "Only this user's", .value = &(source).query.user}, \
		{"account", 'A', "NAME", "Only this account's", .value = &(source).query.account}, \
		{"starttime", 'S', "TIME", "From this time, as for sacct: 2026-03-01, 14:30, now-2days", \
		 .value = &(source).query.since}, \
		{"endtime", 'E', "TIME", "Until this time", .value = &(source).query.until}, LOCAL_OPTION(source)

/* Reads the configuration, and turns job ids and times into the query's form. */
bool source_prepare(struct record_source *source, strings more_jobs);
bool source_read(struct record_source *source, record_reader *reader, void *context);

/* The tally is freed when this returns. */
typedef void tally_reader(const struct tally *tally, void *context);

/* One job at a time, so that a million need no more memory than one. */
bool source_tally(struct record_source *source, tally_reader *reader, void *context);
/* Whether the query is of one job, some of whose nodes haven't reported. */
bool source_lacks_totals(const struct record_source *source);
/* srun and sbatch --wait return before the epilog has run. Returns true if it waited for that. */
bool source_await_epilogs(struct record_source *source);
/* Says that there are no records, and why that may be. Returns EXIT_NO. */
int source_found_nothing(const struct record_source *source);
/* As Slurm prints it. */
const char *job_label(const json_t *record);
