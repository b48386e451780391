/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/collect.h"

#include <inttypes.h>
#include <sys/param.h>

#include "records/event.h"
#include "records/limits.h"
#include "records/query.h"
#include "util/clock.h"

void fill_event(const struct counted_rule *rule, const struct folded_event *folded, json_t *record)
{
	rule_fill(record, rule);
	event_fill(record, &folded->event);
	set_text(record, "id", format("%016" PRIx64, folded->key));
	set_number(record, "generation", folded->event.generation);
	set_text(record, "profile_sha256", rule->sha256);
}

/* Event id -> the count that the journal has for it. The sum is under "". */
static json_t *reported_counts(const struct journal *journal)
{
	json_t *counts = json_object(), *record;
	size_t index;

	json_array_foreach(journal->records, index, record) {
		if (is_type(record, "event")) {
			add_number(counts, get_text_or(record, "id", "?"), get_number(record, "count"));
			add_number(counts, "", get_number(record, "count"));
		}
	}
	return counts;
}

/* Whoever made a change may have been killed before it could. */
static void add_changes(struct journal *journal, const struct reading *reading)
{
	for (size_t next = (size_t)get_number(journal_last(journal, "change"), "generation");
	     next < reading->generations.count; next++) {
		json_t *change = reading->generations.items[next].change,
		       *record = change ? journal_add_overview(journal, "change") : NULL;

		json_object_update(record, change);
		if (record)
			set_number(record, "generation", (json_int_t)next + 1);
	}
}

void journal_add_events(struct journal *journal, const struct reading *reading, bool is_end)
{
	const json_t *reported = reported_counts(journal);

	add_changes(journal, reading);
	FOR_EACH(folded, reading->events) {
		json_int_t before = get_number(reported, format("%016" PRIx64, folded->key)),
			   count = (json_int_t)folded->event.count;
		json_t *record;

		if (count <= before ||
		    (!is_end && before && __builtin_clzll((uint64_t)count) == __builtin_clzll((uint64_t)before)))
			continue;
		record = journal_add(journal, "event",
				     before ? wall_time() : wall_time_of_boot_time(folded->event.boot_time));
		fill_event(reading_rule_of(reading, &folded->event), folded, record);
		set_number(record, "count", count - before);
	}
}

json_t *fill_overview(json_t *record, const struct job *job)
{
	set_text(record, "partition", job->partition);
	set_text(record, "alias", job->alias);
	set_text(record, "replaces", job->replaces);
	set_number(record, "nodes", job->nodes);
	set_text(record, "workdir", job->workdir);
	json_object_set_new(record, "profiles", selection_json(job->profiles));
	set_exempted(record, job->exempted);
	return record;
}

/* The rest are fields of the record already. */
static void set_variables(json_t *record, const struct job *job)
{
	json_t *variables = json_object();

	set_text(variables, "home", job->home);
	set_text(variables, "scratch", job->scratch);
	set_text(variables, "spool", job->spool);
	if (job->private_dirs.count)
		set_strings(variables, "private", job->private_dirs);
	if (json_object_size(variables))
		json_object_set_new(record, "variables", variables);
}

json_t *journal_add_overview(struct journal *journal, const char *type)
{
	json_t *record = fill_overview(journal_add(journal, type, wall_time()), journal->job);

	if (begins_policy(record))
		set_variables(record, journal->job);
	return record;
}

static json_t *add_totals(struct journal *journal, const char *type, const struct reading *reading)
{
	json_t *record = journal_add_overview(journal, type);

	if (reading_last_change(reading))
		json_object_set(record, "profiles", json_object_get(reading_last_change(reading), "profiles"));
	set_number(record, "denied", reading->counts.denied);
	set_number(record, "audited", reading->counts.audited);
	set_number(record, "routine", reading->routine.denied);
	json_object_set_new(record, "rules", rules_json(reading_matched(reading)));
	if (limit_warnings(reading->limit_hits).count)
		set_strings(record, "warnings", limit_warnings(reading->limit_hits));
	return record;
}

json_t *journal_progress(const struct journal *journal, const struct reading *reading)
{
	json_t *record = add_totals(&(struct journal){journal->job, .records = json_array()}, "progress", reading);
	const json_t *reported = reported_counts(journal);

	set_number(record, "seq", PROGRESS_SEQ);
	set_number(record, "undetailed", reading_undetailed(reading));
	if (reading->missing_details)
		set_number(record, "missing", reading->missing_details);
	FOR_EACH(folded, reading->events) {
		const char *id = format("%016" PRIx64, folded->key);

		if ((json_int_t)folded->event.count > get_number(reported, id))
			set_number(get_or_add(record, "event_counts"), id, (json_int_t)folded->event.count);
	}
	return record;
}

bool journal_add_summary(struct journal *journal, const struct reading *reading, uint64_t lingering)
{
	json_t *summary = journal_last(journal, "summary");
	struct counts counts = reading->counts;
	int64_t missing = reading->missing_details + reading->waiting_details;

	if (summary && !get_number(summary, "lingering") == !lingering &&
	    get_number(summary, "denied") == counts.denied && get_number(summary, "audited") == counts.audited)
		return false;
	journal_add_events(journal, reading, true);
	if (missing > get_number(summary, "missing"))
		set_text(journal_add_overview(journal, "gap"), "reason", missing_names_warning(missing));
	summary = add_totals(journal, "summary", reading);
	/* A krsid that was killed may have kept some events twice. */
	set_number(summary, "undetailed",
		   MAX(0, counts.denied + counts.audited - get_number(reported_counts(journal), "") -
				  reading->details.checks));
	if (reading->details.count)
		set_number(summary, "details", reading->details.count);
	if (missing)
		set_number(summary, "missing", missing);
	if (lingering)
		set_number(summary, "lingering", (json_int_t)lingering);
	return true;
}
