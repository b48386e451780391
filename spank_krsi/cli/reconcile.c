/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/reconcile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/expectation.h"
#include "records/journal.h"
#include "site/hostlist.h"

#define USUAL_RANGE (30 * DAY)
#define LANDING_TIME (120LL * SECOND) /* for a start record to arrive */
#define CLOCK_SKEW (300LL * SECOND)
#define MAX_NODES_NAMED 8

struct run {
	json_int_t job, started, nodes;
	json_int_t recorded; /* in a job's first run: how many nodes have records, over all its runs */
	bool is_resized;     /* the next run of the job only goes on with it */
	const char *label, *node_list;
	const json_t *about; /* its user, account and profiles; NULL if it needs no records */
};

struct comparing {
	struct pool *pool, *outer;
	const struct archive *archive;
	struct reconciliation *result;
	int64_t since;
	struct expectations expectations;
	LIST(struct run) runs;
	json_int_t unlisted;
};

static bool is_wanted(const struct comparing *work, const struct slurm_run *run)
{
	const struct query *query = &work->archive->query;
	json_t *record = json_pack("{sI sI ss}", "job", (json_int_t)run->facts.id, "uid", (json_int_t)run->facts.uid,
				   "started", time_text(run->started));

	set_text(record, "user", run->facts.user);
	return run->started >= work->since && !(run->is_running && wall_time() - run->started < LANDING_TIME) &&
	       (work->archive->reads_all || run->facts.uid == geteuid()) &&
	       query_matches(&(struct query){query->jobs, .user = query->user, .until = query->until, .by_start = true},
			     record);
}

static void add_run(const struct slurm_run *run, void *context)
{
	struct comparing *work = context;
	const json_t *about = is_wanted(work, run) ? expectation_for(&work->expectations, run) : NULL;
	bool is_local = work->archive->is_local;
	USING_POOL(work->pool);

	APPEND(work->runs, {(json_int_t)run->facts.id, run->started, is_local ? 1 : run->nodes, 0, run->is_resized,
			    about && strpbrk(run->label, "_+") ? format("%s", run->label) : NULL,
			    !about     ? NULL
			    : is_local ? node_name()
				       : format("%s", run->facts.node_list),
			    about});
}

static int compare_runs(const void *a, const void *b)
{
	const struct run *one = a, *other = b;

	return one->job != other->job ? (one->job > other->job) - (one->job < other->job)
				      : (one->started > other->started) - (one->started < other->started) ?: other->is_resized - one->is_resized;
}

static void put_in_order(struct comparing *work)
{
	struct run before = {0};
	size_t kept = 0;

	if (work->runs.count)
		qsort(work->runs.items, work->runs.count, sizeof(struct run), compare_runs);
	FOR_EACH(run, work->runs) {
		bool goes_on = before.is_resized && before.job == run->job;

		before = *run;
		if (!goes_on)
			work->runs.items[kept++] = *run;
	}
	work->runs.count = kept;
}

static const struct run *end_of(const struct comparing *work)
{
	return work->runs.count ? work->runs.items + work->runs.count : NULL;
}

static struct run *first_run_of(const struct comparing *work, json_int_t job)
{
	size_t low = 0, high = work->runs.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (work->runs.items[middle].job < job)
			low = middle + 1;
		else
			high = middle;
	}
	return low < work->runs.count && work->runs.items[low].job == job ? &work->runs.items[low] : NULL;
}

static void note_recorded(struct comparing *work, json_int_t job, json_int_t nodes)
{
	struct run *run = first_run_of(work, job);

	if (run)
		run->recorded += nodes;
	else
		work->unlisted += job < FIRST_LOCAL_ID;
}

/* A run that joins another is on the same node. */
static const json_t *landing_of(const json_t *run)
{
	return get_text(json_array_get(run, 0), "joins") ? NULL : json_array_get(run, 0);
}

static void count_recorded(const struct tally *tally, void *context)
{
	strings members = words(get_text_or(tally->about, "members", ""), " :");
	json_int_t nodes = 0;
	json_t *run;
	size_t index;

	for (size_t i = 0; i + 1 < members.count; i += 2)
		note_recorded(context, strtoll(members.items[i], NULL, 10), strtoll(members.items[i + 1], NULL, 10));
	json_array_foreach(tally->runs, index, run)
		nodes += landing_of(run) != NULL;
	/* slurmdbd may not have heard yet of one that has just begun. */
	if (tally->runs && (first_run_of(context, get_number(tally->about, "job")) ||
			    strcmp(tally->started ?: "", time_text(wall_time() - LANDING_TIME)) < 0))
		note_recorded(context, get_number(tally->about, "job"), nodes);
}

/* Counts are enough to clear a job with one run. The others are looked at node by node. */
static job_ids find_suspects(const struct comparing *work)
{
	job_ids suspects = {0};

	for (const struct run *first = work->runs.items, *run; first && first < end_of(work); first = run) {
		bool needs_records = false;

		for (run = first; run < end_of(work) && run->job == first->job; run++)
			needs_records |= run->about != NULL;
		if (needs_records && (run > first + 1 || first->recorded != first->nodes))
			APPEND(suspects, first->job);
	}
	return suspects;
}

/* By job id, its `landings` by node, each with the times that it began there. */
struct landings {
	struct pool *pool;
	json_t *by_job;
};

static void note_landings(const struct tally *tally, void *context)
{
	const struct landings *landings = context;
	json_t *run;
	size_t index;

	json_array_foreach(tally->runs, index, run) {
		const char *key = format("%lld", get_number(tally->about, "job"));
		const json_t *first = landing_of(run);
		USING_POOL(landings->pool);
		json_t *times =
			first ? get_or_add(get_or_add(landings->by_job, key), get_text_or(first, "node", "")) : NULL;

		/* Each time leads to the start of its tally, which tells the jobs of one id apart. */
		if (times)
			json_object_set_new(times, get_text_or(first, "started", ""),
					    json_pack("{ss sb sI}", "tally", tally->started ?: "", "is_complete",
						      tally_is_complete(tally), "uid", get_number(first, "uid")));
	}
}

/* A restart lands after its own start. Returns the earliest that no other run has taken. */
static const json_t *take_landing(json_t *times, const struct run *run, const struct run *next)
{
	const char *earliest = time_text(run->started - CLOCK_SKEW), *time;
	json_t *landing;

	json_object_foreach(times, time, landing) {
		if (get_flag(landing, "is_taken") || strcmp(time, earliest) < 0 ||
		    get_number(landing, "uid") != get_number(run->about, "uid") ||
		    (next && strcmp(time, time_text(next->started + CLOCK_SKEW)) > 0))
			continue;
		set_flag(landing, "is_taken", true);
		return landing;
	}
	return NULL;
}

static const json_t *any_landing(json_t *by_node, const struct run *run)
{
	const char *node, *time;
	json_t *times, *landing;

	json_object_foreach(by_node, node, times)
		json_object_foreach(times, time, landing)
			if (get_number(landing, "uid") == get_number(run->about, "uid") &&
			    strcmp(time, time_text(run->started - USUAL_RANGE)) > 0 &&
			    strcmp(time, time_text(run->started + USUAL_RANGE)) < 0)
				return landing;
	return NULL;
}

static void add_gap(const struct comparing *work, const struct run *run, strings lacking, const json_t *landing)
{
	const char *key = format("%lld", run->job), *started = time_text(run->started);
	const char *nodes =
		format("%s%s", join((strings){lacking.items, MIN(lacking.count, MAX_NODES_NAMED)}, ", "),
		       lacking.count > MAX_NODES_NAMED ? format(" and %zu more", lacking.count - MAX_NODES_NAMED) : "");
	const char *problem = format(
		"no records from %s, where sacct says that it ran%s", nodes,
		same(get_text(json_array_get(json_object_get(run->about, "profiles"), 0), "reason"), "default") &&
				json_array_size(json_object_get(run->about, "profiles")) == 1
			? "; its script may have chosen none"
			: "");
	USING_POOL(work->outer);
	json_t *gap = json_deep_copy(run->about), *gaps = work->result->gaps;

	set_number(gap, "job", run->job);
	set_text(gap, "alias", run->label);
	set_text(gap, "started", started);
	set_number(gap, "nodes", run->nodes);
	set_text(gap, "problem", problem);
	set_text(gap, "tally", get_text(landing, "tally"));
	work->result->upsets_sums |= get_flag(landing, "is_complete");
	if (!json_object_get(gaps, key))
		json_object_set_new(gaps, key, json_array());
	json_array_append_new(json_object_get(gaps, key), gap);
}

static void find_gaps(const struct comparing *work, json_int_t job, json_t *by_node)
{
	SCOPED_POOL;

	for (const struct run *run = first_run_of(work, job); run < end_of(work) && run->job == job; run++) {
		const struct run *next = run + 1 < end_of(work) && run[1].job == job ? run + 1 : NULL;
		strings nodes = {0}, lacking = {0};
		const json_t *found = NULL, *landing;

		if (run->about && !hostlist_expand(run->node_list, &nodes))
			APPEND(nodes, run->node_list);
		FOR_EACH(node, nodes) {
			if ((landing = take_landing(json_object_get(by_node, *node), run, next)))
				found = landing;
			else
				APPEND(lacking, *node);
		}
		if (lacking.count)
			add_gap(work, run, lacking, found ?: any_landing(by_node, run));
	}
}

static bool compare(struct comparing *work)
{
	struct archive records = *work->archive;
	struct landings landings = {work->pool, json_object()};
	job_ids suspects;

	records.query.since = time_text(work->since);
	records.query.paths = (strings){0};
	records.query.no_events = records.query.sums_jobs = records.query.lists_jobs = records.query.skips_warnings =
		true;
	if (!archive_tally(&records, count_recorded, work))
		return false;
	if (records.is_local != work->archive->is_local)
		return fail("the accounting service went away; try again");
	/* By id alone, since a job's first record is a little later than its start. */
	suspects = find_suspects(work);
	records.query = (struct query){.cluster = records.query.cluster, .no_events = true, .skips_warnings = true};
	if (!archive_tally_jobs(&records, suspects, note_landings, &landings))
		return false;
	FOR_EACH(job, suspects)
		find_gaps(work, *job, json_object_get(landings.by_job, format("%lld", *job)));
	return true;
}

static bool list_runs(struct comparing *work, int64_t until)
{
	const struct archive *archive = work->archive;
	const struct query *query = &archive->query;
	struct sacct_query sacct = {query->cluster, archive->reads_all ? query->user : format("%u", geteuid()),
				    query->account, archive->is_local ? node_name() : NULL,
				    NULL,	    work->since,
				    until};
	strings ids = {0};

	if (archive->is_other_cluster)
		return fail("what cluster %s requires is known only on its own hosts", query->cluster);
	if (archive->node.doubt)
		return fail("%s", archive->node.doubt);
	FOR_EACH(job, query->jobs)
		if (*job && *job < FIRST_LOCAL_ID)
			APPEND(ids, format("%lld", *job));
	sacct.jobs = query->jobs.count ? join(ids, ",") : NULL;
	if ((ids.count || !query->jobs.count) && !ask_sacct(&sacct, add_run, work))
		return fail("sacct can't be asked: %s", join(words(last_error(), "\n"), "; "));
	put_in_order(work);
	return true;
}

static void describe_outcome(const struct comparing *work, int64_t until, const char *failure)
{
	USING_POOL(work->outer);
	json_t *outcome = work->result->outcome;
	json_int_t jobs = 0, last = 0;

	FOR_EACH(run, work->runs)
		if (run->about && run->job != last)
			jobs++, last = run->job;
	set_flag(outcome, "asked", !failure);
	set_text(outcome, "problem", failure);
	if (failure)
		return;
	set_text(outcome, "since", work->since ? time_text(work->since) : NULL);
	set_text(outcome, "until", time_text(until));
	set_number(outcome, "jobs", jobs);
	if (work->archive->is_local)
		set_text(outcome, "problem",
			 format("those are only the jobs of node %s, since the records are its own", node_name()));
	else if (work->unlisted)
		set_text(
			outcome, "problem",
			format("sacct doesn't list %lld that have records, so it may hide or have purged others (PrivateData, PurgeJobAfter)",
			       work->unlisted));
}

static int64_t time_or(const char *text, int64_t otherwise)
{
	int64_t time;

	return text && parse_time(text, &time) ? time : otherwise;
}

bool reconcile(struct archive *archive, struct reconciliation *result)
{
	struct pool *outer = pool_current();
	int64_t until = MIN(time_or(archive->query.until, INT64_MAX), wall_time());
	struct comparing work = {.outer = outer, .archive = archive, .result = result};
	bool is_listed;

	*result = (struct reconciliation){json_object(), false, json_object()};
	/* sacct would take a list, and find jobs that no record matches. */
	if (strchr(archive->query.user ?: "", ',') || strchr(archive->query.account ?: "", ','))
		return fail("give one user or account at a time");
	if (time_or(archive->query.since, 0) > time_or(archive->query.until, INT64_MAX))
		return fail("-S is later than -E");
	work.since = MAX(time_or(archive->query.since, archive->query.jobs.count ? 0 : until - USUAL_RANGE),
			 time_or(archive->pruned, 0));
	{
		SCOPED_POOL;

		work.pool = pool_current();
		work.expectations = expectations_begin(&archive->node.site);
		if ((is_listed = list_runs(&work, until)) && !compare(&work))
			return false;
		describe_outcome(&work, until, is_listed ? NULL : last_error());
	}
	if (get_text(result->outcome, "problem"))
		complain("warning: %s", reconciliation_phrase(result->outcome));
	return true;
}

const char *reconciliation_phrase(const json_t *outcome)
{
	const char *problem = get_text(outcome, "problem"), *since = get_text(outcome, "since");
	json_int_t jobs = get_number(outcome, "jobs");

	if (!get_flag(outcome, "asked"))
		return printable(format("A job that sent no records would not show here, since %s", problem));
	return printable(format("Compared with sacct, which has %lld job%s that needed records%s.%s", jobs,
				plural(jobs), since ? format(" from %s on", since) : "",
				problem ? format(" But %s.", problem) : ""));
}

struct tally reconciled(const struct reconciliation *result, const struct tally *tally, const char *pruned)
{
	struct tally whole = *tally;
	json_t *gap;
	size_t index;

	whole.gaps = (strings){0};
	json_array_foreach(json_object_get(result->gaps, format("%lld", get_number(tally->about, "job"))), index, gap) {
		if (!same(get_text(gap, "tally"), tally->started))
			continue;
		add_once(&whole.gaps, get_text(gap, "problem"));
		/* This allocates nothing, so the current pool doesn't matter. */
		json_object_set_new(gap, "tally", json_true());
	}
	FOR_EACH(own, tally->gaps)
		APPEND(whole.gaps, *own);
	if (pruned && !tally_is_complete(tally) && strcmp(tally->started ?: "", pruned) <= 0)
		APPEND(whole.gaps, "retention may have taken some of its records");
	return whole;
}

void reconciled_rest(const struct reconciliation *result, tally_reader *reader, void *context)
{
	const char *key;
	json_t *gaps;

	json_object_foreach(result->gaps, key, gaps) {
		SCOPED_POOL;
		struct tally tally = {.jobs = 1, .is_latest = true};
		json_t *gap;
		size_t index;

		json_array_foreach(gaps, index, gap) {
			if (json_is_true(json_object_get(gap, "tally")))
				continue;
			tally.about = gap;
			tally.nodes = get_number(gap, "nodes");
			tally.started = tally.started ?: get_text(gap, "started");
			add_once(&tally.gaps, get_text(gap, "problem"));
		}
		if (tally.about)
			reader(&tally, context);
	}
}

const char *problem_of(const struct tally *tally)
{
	if (tally->gaps.count)
		return join(tally->gaps, "; ");
	if (!tally_is_complete(tally))
		return format("%lld of %lld nodes reported: still running, or lost", tally->nodes_reported,
			      tally->nodes);
	return tally->profiles_differ ? "its nodes had different profiles" : NULL;
}
