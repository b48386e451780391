/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/sums.h"

#include <stdlib.h>
#include <string.h>

#include "records/outline.h"
#include "util/clock.h"
#include "util/digest.h"

#define SETTLING_TIME (2LL * SECOND)
#define TIME_AT_ONCE 40 /* submissions wait meanwhile */
#define JOBS_AT_ONCE 1000LL
#define MAX_WEIGHT 4096 /* a job's records and their rules; more would take too much memory */
#define BUCKETS 4096
#define MAX_SIZE (3 << 20)
#define GROUP_SIZE 256 /* with its counts */
#define MAX_MEMBERS 4096

struct sum {
	const char *started, *outline, *counts;
	json_int_t nodes, id; /* of the outline */
};

typedef LIST(struct sum) sums;

bool sums_forget(const struct store *store, const json_t *record)
{
	json_int_t job = get_number(record, "job");
	const char *cluster = get_text_or(record, "cluster", "");

	return store_change(store, "DELETE FROM sums WHERE job = ? AND cluster = ?", "nt", job, cluster) &&
	       (!contains(STRINGS("summary", "refused", "details"), get_text_or(record, "type", "")) ||
		store_change(store, "INSERT OR IGNORE INTO unsummed VALUES (?, ?, ?)", "ntn", job, cluster,
			     (json_int_t)wall_time() + SETTLING_TIME));
}

static json_int_t id_of(const char *outline)
{
	json_int_t digest[DIGEST_SIZE / sizeof(json_int_t)];

	digest_bytes(outline, strlen(outline), digest);
	return digest[0];
}

struct weighing {
	struct gathering gathering;
	size_t weight;
};

static bool gather_some(const json_t *record, void *context)
{
	struct weighing *work = context;

	work->weight += 1 + json_array_size(json_object_get(record, "rules"));
	return work->weight <= MAX_WEIGHT && gather_record(record, &work->gathering);
}

/* One for each job that has had the id; or none, unless all can be summed. */
static sums work_out(const struct store *store, json_int_t job, const char *cluster)
{
	struct query query = {.jobs = {&job, 1}, .cluster = cluster, .no_events = true, .with_progress = true};
	struct weighing work = {NEW_GATHERING, 0};
	tallies all = store_query(store, &query, ANY_OWNER, gather_some, &work) ? tally_records(work.gathering.records)
										: (tallies){0};
	sums list = {0};

	FOR_EACH(tally, all) {
		outline_counts counts;
		const json_t *outline = outline_of(tally, &counts);
		const char *text = json_line(outline);
		strings numbers = {0};

		if (!outline || !tally->started ||
		    (list.count && same(tally->started, list.items[list.count - 1].started)))
			return (sums){0};
		FOR_EACH(count, counts)
			APPEND(numbers, format("%lld", *count));
		APPEND(list, {tally->started, text, join(numbers, " "), tally->nodes, id_of(text)});
	}
	return list;
}

static bool write_sums(const struct store *store, json_int_t job, const char *cluster)
{
	SCOPED_POOL;
	sums list = work_out(store, job, cluster);

	FOR_EACH(sum, list)
		if (!store_change(
			    store,
			    "INSERT INTO outlines VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET made = ?2 WHERE made < ?2",
			    "nnt", sum->id, (json_int_t)(wall_time() / DAY + 1) * DAY, sum->outline) ||
		    !store_change(store, "INSERT OR REPLACE INTO sums VALUES (?, ?, ?, ?, ?, ?)", "nttnnt", job,
				  cluster, sum->started, sum->nodes, sum->id, sum->counts))
			return false;
	return store_change(store, "DELETE FROM unsummed WHERE job = ? AND cluster = ?", "nt", job, cluster);
}

struct unsummed {
	json_int_t job;
	const char *cluster;
};

typedef LIST(struct unsummed) unsummed_jobs;

static unsummed_jobs due_jobs(const struct store *store)
{
	OPEN_ROWS struct rows rows = store_select(store, "SELECT job, cluster FROM unsummed WHERE due <= ? LIMIT ?",
						  "nn", (json_int_t)wall_time(), JOBS_AT_ONCE);
	unsummed_jobs due = {0};

	while (rows_next(&rows))
		APPEND(due, {row_number(&rows, 0), format("%s", row_text(&rows, 1))});
	return due;
}

bool sums_catch_up(const struct store *store)
{
	SCOPED_POOL;
	unsummed_jobs due = due_jobs(store);
	bool is_sound = due.count && store_run(store, "BEGIN IMMEDIATE");
	int64_t deadline = deadline_in(TIME_AT_ONCE);
	size_t done = 0;

	for (; is_sound && done < due.count && time_left(deadline); done++)
		is_sound = write_sums(store, due.items[done].job, due.items[done].cluster);
	return due.count && store_end(store, is_sound) && (done < due.count || due.count == JOBS_AT_ONCE);
}

bool sums_expire(const struct store *store, int64_t time)
{
	return store_change(store, "DELETE FROM outlines WHERE made < ?", "n", (json_int_t)time);
}

static struct rows select_sums(const struct store *store, json_int_t job, const char *cluster)
{
	return store_select(
		store,
		"SELECT started, nodes, outline, counts FROM sums WHERE job = ? AND cluster = ? ORDER BY started", "nt",
		job, cluster);
}

/* NULL if it has expired, or is not the one that its id names. */
static const char *read_outline(const struct store *store, json_int_t id)
{
	OPEN_ROWS struct rows rows = store_select(store, "SELECT body FROM outlines WHERE id = ?", "n", id);

	return rows_next(&rows) && id_of(row_text(&rows, 0)) == id ? format("%s", row_text(&rows, 0)) : NULL;
}

bool sums_are_right(const struct store *store, json_int_t job, const char *cluster)
{
	SCOPED_POOL;
	sums list = work_out(store, job, cluster);
	OPEN_ROWS struct rows rows = select_sums(store, job, cluster);

	FOR_EACH(sum, list)
		if (!rows_next(&rows) || !same(row_text(&rows, 0), sum->started) ||
		    row_number(&rows, 1) != sum->nodes || row_number(&rows, 2) != sum->id ||
		    !same(row_text(&rows, 3), sum->counts))
			return false;
	return !rows_next(&rows);
}

struct group {
	struct group *next; /* in its bucket */
	json_int_t id, jobs, last;
	bool is_wanted;
	outline_counts counts;
	strings members;
};

static bool is_wanted(const struct summing *summing, const char *text)
{
	SCOPED_POOL;
	const struct query *query = summing->search->query;
	const json_t *outline =
		query->user || query->account || summing->search->owner != ANY_OWNER ? json_loads(text, 0, NULL) : NULL;

	return query_matches(&(struct query){.user = query->user, .account = query->account}, outline) &&
	       (summing->search->owner == ANY_OWNER || summing->search->owner == get_number(outline, "uid"));
}

static struct group *add_group(struct summing *summing, json_int_t id, bool is_wanted)
{
	USING_POOL(&summing->pool);
	struct group **bucket;

	summing->groups = summing->groups ?: (struct group **)allocate(BUCKETS * sizeof(*summing->groups));
	bucket = &summing->groups[(uint64_t)id % BUCKETS];
	summing->size += GROUP_SIZE;
	return *bucket = duplicate(&(struct group){*bucket, id, .is_wanted = is_wanted}, sizeof(struct group));
}

static struct group *group_for(struct summing *summing, json_int_t id)
{
	const char *outline;

	for (struct group *group = summing->groups ? summing->groups[(uint64_t)id % BUCKETS] : NULL; group;
	     group = group->next)
		if (group->id == id)
			return group;
	outline = read_outline(summing->search->store, id);
	return outline ? add_group(summing, id, is_wanted(summing, outline)) : NULL;
}

static void add_counts(struct group *group, const char *text)
{
	char *end;

	for (size_t i = 0; *text; i++, text = end) {
		json_int_t count = strtoll(text, &end, 10);

		if (end == text)
			return;
		if (i == group->counts.count)
			APPEND(group->counts, 0);
		group->counts.items[i] = saturating_sum(group->counts.items[i], count);
	}
}

static bool send_group(const struct summing *summing, const struct group *group)
{
	SCOPED_POOL;
	json_t *record = json_loads(read_outline(summing->search->store, group->id) ?: "", 0, NULL);

	if (!record)
		return fail("a job's outline has gone from the database");
	outline_add_sums(record, group->jobs, group->last, group->counts,
			 group->members.count ? join(group->members, " ") : NULL);
	return summing->search->reader(record, summing->search->context);
}

bool summing_flush(struct summing *summing)
{
	for (size_t i = 0; summing->groups && i < BUCKETS; i++)
		for (const struct group *group = summing->groups[i]; group; group = group->next)
			if (group->jobs && !send_group(summing, group))
				return false;
	summing_close(summing);
	return true;
}

void summing_close(struct summing *summing)
{
	pool_empty(&summing->pool);
	summing->groups = NULL;
	summing->size = 0;
}

struct member {
	struct group *group;
	json_int_t nodes;
	const char *counts;
};

static void add_member(struct summing *summing, json_int_t job, const struct member *member)
{
	USING_POOL(&summing->pool);
	struct group *group = member->group;

	group->jobs++;
	group->last = job;
	add_counts(group, member->counts);
	if (!summing->search->query->lists_jobs)
		return;
	APPEND(group->members, format("%lld:%lld", job, member->nodes));
	summing->size += group->members.count < MAX_MEMBERS ? 64 : MAX_SIZE;
}

enum summed summing_add(struct summing *summing, json_int_t job)
{
	SCOPED_POOL;
	const struct query *query = summing->search->query;
	OPEN_ROWS struct rows rows = select_sums(summing->search->store, job, query->cluster);
	LIST(struct member) members = {0};
	bool has_any = false;

	if (summing->size >= MAX_SIZE && !summing_flush(summing))
		return SUMMING_FAILED;
	while (rows_next(&rows)) {
		const char *started = row_text(&rows, 0);
		struct group *group;

		has_any = true;
		if ((query->since && strcmp(started, query->since) < 0) ||
		    (query->until && strcmp(started, query->until) > 0))
			continue;
		if (!(group = group_for(summing, row_number(&rows, 2))))
			return NOT_SUMMED;
		if (group->is_wanted)
			APPEND(members, {group, row_number(&rows, 1),
					 copy_text(row_text(&rows, 3), strlen(row_text(&rows, 3)))});
	}
	FOR_EACH(member, members)
		add_member(summing, job, member);
	return !rows_are_sound(&rows) ? SUMMING_FAILED : has_any ? SUMMED : NOT_SUMMED;
}
