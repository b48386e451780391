/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <sys/param.h>

#include "cli/cli.h"
#include "cli/rows.h"
#include "records/journal.h"
#include "replay/retrial.h"

#define MAX_JOBS_NAMED 5

struct period {
	const json_t *record;
	bool has_events;
	struct retrial *trial;
};

struct replaying {
	struct pool *pool, job_pool;
	struct proposal proposal;
	struct query events; /* the filters that keep only events */
	LIST(struct period) periods;
	json_t *totals, *differences, *unknown;
};

static void begin_period(struct replaying *work, const json_t *record)
{
	USING_POOL(&work->job_pool);
	struct period period = {json_deep_copy(record), false, allocate(sizeof(struct retrial))};

	retrial_begin(period.trial, &work->proposal, period.record);
	APPEND(work->periods, period);
}

static bool is_of_run(const struct period *period, const json_t *record)
{
	return same(get_text(period->record, "run"), get_text(record, "run"));
}

static bool add_record(const json_t *record, void *context)
{
	struct replaying *work = context;
	SCOPED_POOL;

	if (begins_policy(record))
		begin_period(work, record);
	if (!is_type(record, "event") || !query_matches(&work->events, record))
		return true;
	for (size_t i = work->periods.count; i--;) {
		struct period *period = &work->periods.items[i];

		if (is_of_run(period, record) &&
		    get_number(period->record, "generation") <= get_number(record, "generation")) {
			period->has_events = true;
			retrial_add(period->trial, record);
			break;
		}
	}
	return true;
}

struct verdicts_of_job {
	bool applies;
	krsi_op_set changed;
	json_t *differences;
	strings doubts;
};

static void merge(struct verdicts_of_job *job, const struct retrial *trial)
{
	const char *key;
	json_t *difference;

	job->applies = true;
	job->changed |= trial->changed;
	FOR_EACH(doubt, trial->doubts)
		add_once(&job->doubts, *doubt);
	json_object_foreach(trial->differences, key, difference) {
		if (json_object_get(job->differences, key))
			add_number(json_object_get(job->differences, key), "count", get_number(difference, "count"));
		else
			json_object_set_new(job->differences, key, json_deep_copy(difference));
	}
}

static struct verdicts_of_job gather(const struct replaying *work, const struct tally *tally)
{
	struct verdicts_of_job job = {.differences = json_object()};
	bool needs_events = work->events.rule || work->events.paths.count, counted_changed = false;
	json_t *item;
	size_t index;

	FOR_EACH(period, work->periods)
		json_array_foreach(tally->runs, index, item)
			if (is_of_run(period, json_array_get(item, 0)) && period->trial->applies &&
			    (period->has_events || !needs_events))
				merge(&job, period->trial);
	json_array_foreach(tally->rules, index, item)
		counted_changed |= (job.changed >> MAX(find_operation(get_text_or(item, "op", "")), 0)) & 1;
	if (job.changed && !tally_is_complete(tally))
		APPEND(job.doubts, "its records are incomplete; see krsi report --gaps");
	else if (tally->undetailed && counted_changed)
		APPEND(job.doubts, "some of its operations were counted without details");
	return job;
}

static void add_row(json_t *rows, const struct tally *tally, const json_t *fields)
{
	json_t *row = json_pack("{sI}", "job", get_number(tally->about, "job"));

	set_text(row, "user", get_text(tally->about, "user"));
	set_text(row, "account", get_text(tally->about, "account"));
	json_object_update(row, json_deep_copy(fields));
	json_array_append_new(rows, row);
}

static void report_job(const struct replaying *work, const struct tally *tally, const struct verdicts_of_job *job)
{
	USING_POOL(work->pool);
	const char *key;
	json_t *difference;

	add_number(work->totals, "jobs", 1);
	add_number(work->totals,
		   json_object_size(job->differences) ? "different"
		   : job->doubts.count		      ? "unknown"
						      : "same",
		   1);
	json_object_foreach(job->differences, key, difference)
		add_row(work->differences, tally, difference);
	FOR_EACH(doubt, job->doubts) {
		json_t *row = get_or_add(work->unknown, *doubt);

		if (!json_object_get(row, "jobs")) {
			set_text(row, "why", *doubt);
			json_object_set_new(row, "jobs", json_array());
		}
		json_array_append_new(json_object_get(row, "jobs"), json_integer(get_number(tally->about, "job")));
	}
}

static void end_job(const struct tally *tally, void *context)
{
	struct replaying *work = context;
	struct verdicts_of_job job = gather(work, tally);

	if (job.applies)
		report_job(work, tally, &job);
	if (!tally->is_latest)
		return;
	pool_empty(&work->job_pool);
	memset(&work->periods, 0, sizeof(work->periods));
}

static int by_jobs(const json_t *a, const json_t *b)
{
	size_t one = json_array_size(json_object_get(a, "jobs")), other = json_array_size(json_object_get(b, "jobs"));

	return one != other ? (one < other) - (one > other)
			    : strcmp(get_text_or(a, "why", ""), get_text_or(b, "why", ""));
}

static void print_replay(const json_t *result)
{
	const json_t *totals = json_object_get(result, "totals");
	json_t *row;
	size_t index;

	printf("Of %lld job%s, %s would treat %lld differently and %lld the same. For %lld, the records can't tell.\n",
	       get_number(totals, "jobs"), plural(get_number(totals, "jobs")),
	       cell_text(json_object_get(result, "profile")), get_number(totals, "different"),
	       get_number(totals, "same"), get_number(totals, "unknown"));
	if (get_number(totals, "different")) {
		putchar('\n');
		print_table(json_object_get(result, "differences"), "job user was would_be rule count example");
	}
	json_array_foreach(json_object_get(result, "unknown"), index, row) {
		json_t *jobs = json_copy(json_object_get(row, "jobs"));
		size_t count = json_array_size(jobs);

		while (json_array_size(jobs) > MAX_JOBS_NAMED)
			json_array_remove(jobs, json_array_size(jobs) - 1);
		printf("%sCan't tell for job%s %s%s: %s.\n", index ? "" : "\n", plural((long long)count),
		       cell_text(jobs), count > MAX_JOBS_NAMED ? format(" and %zu more", count - MAX_JOBS_NAMED) : "",
		       cell_text(json_object_get(row, "why")));
	}
}

int command_replay(const char *about, int count, char **arguments)
{
	struct archive archive = {.query = {.by_start = true, .with_progress = true}};
	struct replaying work = {pool_current(), .proposal.history = {&archive, .pool = pool_current()},
				 .totals =
					 json_pack("{si si si si}", "jobs", 0, "different", 0, "same", 0, "unknown", 0),
				 .differences = json_array(), .unknown = json_object()};
	bool as_json = false;
	const struct option_spec options[] = {
		{"instead-of", 0, "NAME", "Only the jobs that had this profile, in whose place it goes",
		 .value = &work.proposal.instead_of},
		FILTER_OPTIONS(archive),
		{"rule", 0, "ID", "Only the events of this rule", .value = &work.events.rule},
		PATH_OPTION(archive),
		JSON_OPTION(as_json),
		{0},
	};
	strings operands = parse_options(&(struct usage){"krsi replay", "PROFILE [JOB...]", about, 1, UNLIMITED},
					 options, count, arguments);
	strings blocks, names;
	json_t *result;

	if (!archive_prepare(&archive, (strings){operands.items + 1, operands.count - 1}))
		return give_up();
	names = take_out_blocks(&archive.node.site, operands.items[0], &blocks);
	work.events.paths = archive.query.paths;
	archive.query.paths = (strings){0};
	if (!(names.count == 1 || fail("replay one profile at a time, with its blocks")) ||
	    !load_named_or_file(&archive.node.site, blocks, names.items[0], &work.proposal.profile) ||
	    !archive_scan(&archive, add_record, end_job, &work))
		return give_up();
	if (!get_number(work.totals, "jobs"))
		return archive_found_nothing(&archive);
	result = json_object();
	set_text(result, "profile", work.proposal.profile.name);
	json_object_update(result, json_pack("{so so so}", "totals", work.totals, "differences", work.differences,
					     "unknown", sorted_values(work.unknown, by_jobs)));
	(as_json ? print_json : print_replay)(result);
	return get_number(work.totals, "same") == get_number(work.totals, "jobs") ? EXIT_YES : EXIT_NO;
}
