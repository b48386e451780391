/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/comment.h"

#include "accounting/search.h"
#include "records/job.h"
#include "records/journal.h"
#include "site/controller.h"

#define FIELD_END "\x1f"
#define SLURM_TIMEOUT (60LL * SECOND)
/* A requeued job's new row appears a few seconds late, and only the newest row counts. */
#define READ_BACK_DELAY (5LL * SECOND)
#define LONGEST_DELAY (300LL * SECOND)
#define MAX_ATTEMPTS 2016 /* a week, at the longest delay */

const char *comment_for(const struct tally *tally)
{
	char *names = format("%s", profile_names(json_object_get(tally->about, "profiles")));
	const char *counts = format("denied=%lld,audited=%lld", tally->denied, tally->audited);

	for (char *letter = names; *letter; letter++)
		if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789_-:+", *letter))
			*letter = *letter == ',' ? '+' : '_';
	if (!tally->nodes_reported && !tally->has_summary)
		counts = "denied=unknown,audited=unknown";
	return format(COMMENT_MARK "1,policy=%s,%s,nodes=%lld/%lld%s%s%s%s%s%s%s", *names ? names : "none", counts,
		      tally->nodes_reported, tally->nodes, tally->refusals.count ? ",refused=1" : "",
		      tally->gaps.count ? ",gap=1" : "", tally->profiles_differ ? ",mismatch=1" : "",
		      tally->routine ? format(",routine=%lld", tally->routine) : "",
		      tally->nodes_in_quarantine	   ? ",quarantine=on"
		      : tally_changes(tally, "quarantine") ? ",quarantine=lifted"
							   : "",
		      tally_changes(tally, "refresh") ? format(",refreshed=%zu", tally_changes(tally, "refresh")) : "",
		      tally->exemptions.count ? ",exempt=1" : "");
}

const char *comment_merge(const char *old, const char *ours)
{
	const char *start = strstr(old, COMMENT_MARK);

	if (!start)
		return *old ? format("%s %s", old, ours) : ours;
	return format("%.*s%s%s", (int)(start - old), old, ours, start + strcspn(start, " \t\n;"));
}

static const char *wanted_comment(const struct store *store, const struct pending *pending)
{
	struct query query = {.cluster = pending->cluster, .no_events = true};
	struct gathering gathering = NEW_GATHERING;
	tallies all;

	APPEND(query.jobs, pending->job);
	if (!store_query(store, &query, ANY_OWNER, gather_record, &gathering))
		return NULL;
	all = tally_records(gathering.records);
	return all.count ? comment_for(&all.items[all.count - 1]) : NULL;
}

/* Raw job id -> [its id as sacctmgr needs it, its comment]. An array's raw id would name every task. */
static json_t *ask_sacct(pendings due)
{
	strings ids = {0}, fields;
	json_t *rows = json_object();
	const char *output;

	FOR_EACH(pending, due)
		APPEND(ids, format("%lld", pending->job));
	output = run_slurm_command((const char *[]){"sacct", "-Xnpa", format("--delimiter=%s", FIELD_END),
						    "-oJobIDRaw,JobID,SystemComment", "-M", due.items[0].cluster, "-j",
						    join(ids, ","), NULL},
				   SLURM_TIMEOUT);
	if (!output)
		return NULL;
	fields = split(output, *FIELD_END);
	for (size_t i = 0; i + 3 < fields.count; i += 3) {
		const char *line = strrchr(fields.items[i], '\n');

		json_object_set_new(rows, line ? line + 1 : fields.items[i],
				    json_pack("[oo]", json_string_nocheck(fields.items[i + 1]),
					      json_string_nocheck(fields.items[i + 2])));
	}
	return rows;
}

static int64_t backoff(const struct pending *pending)
{
	int64_t delay = READ_BACK_DELAY * (1 + pending->attempts);

	return delay < LONGEST_DELAY ? delay : LONGEST_DELAY;
}

/* A job stays pending until its comment has been read back. */
static void write_comment(const struct store *store, const struct pending *pending, const json_t *row)
{
	const char *id = json_string_value(json_array_get(row, 0)), *old = json_string_value(json_array_get(row, 1));
	SCOPED_POOL;
	const char *ours = row ? wanted_comment(store, pending) : NULL,
		   *merged = ours ? comment_merge(old, ours) : NULL;

	if (same(merged, old) || pending->attempts > MAX_ATTEMPTS) {
		store_clear_pending(store, pending);
		return;
	}
	/* Without quotes of its own, sacctmgr would take the first one in the text for the end. */
	if (merged &&
	    !run_slurm_command((const char *[]){"sacctmgr", "-i", "modify", "job", "where", format("jobid=%s", id),
						format("cluster=%s", pending->cluster), "set",
						format("SystemComment=\"%s\"", merged), NULL},
			       SLURM_TIMEOUT) &&
	    !pending->attempts)
		complain("job %s: sacctmgr: %s; it will be tried again", id, last_error());
	store_postpone(store, pending, backoff(pending));
}

bool comments_write_due(const struct store *store)
{
	SCOPED_POOL;
	pendings due = store_due(store);
	const json_t *rows = due.count ? ask_sacct(due) : NULL;

	if (due.count && !rows && !due.items[0].attempts)
		complain("sacct: %s; it will be tried again", last_error());
	FOR_EACH(pending, due)
		write_comment(store, pending, json_object_get(rows, format("%lld", pending->job)));
	return rows;
}
