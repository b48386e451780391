/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/tally.h"

#include "records/event.h"
#include "records/journal.h"
#include "records/rules.h"
#include "util/clock.h"

/* Without PrologFlags, a job lands on a node only with its first step there. */
#define CLOCK_SKEW (3600LL * SECOND)
#define LONGEST_JOB (31 * 24 * 3600LL * SECOND)

static const char *rule_key(const json_t *item)
{
	return format("%s %s %s %s", get_text_or(item, "profile", ""), get_text_or(item, "rule", ""),
		      get_text_or(item, "op", ""), get_text_or(item, "action", ""));
}

static void fold_under(json_t *folded, const char *key, const json_t *item)
{
	json_t *known = json_object_get(folded, key);

	/* The copy needs a count of its own, since adding changes one in place. */
	if (!known) {
		json_object_set_new(folded, key, known = json_copy((json_t *)item));
		set_number(known, "count", 0);
	}
	add_number(known, "count", get_number(item, "count"));
}

void fold_event(json_t *folded, const json_t *event)
{
	const char *what = event_phrase(event), *key = format("%s %s", rule_key(event), what);

	fold_under(folded, key, event);
	set_text(json_object_get(folded, key), "what", what);
}

int compare_by_weight(const json_t *a, const json_t *b)
{
	int denial = (verdict_of(b) == KRSI_DENY) - (verdict_of(a) == KRSI_DENY);
	json_int_t first = saturating_sum(get_number(a, "count"), -routine_part(a)),
		   second = saturating_sum(get_number(b, "count"), -routine_part(b));

	if (!first != !second)
		return first ? -1 : 1;
	if (!first)
		first = routine_part(a), second = routine_part(b);
	return denial ? denial : (first < second) - (first > second);
}

static const char *digests_of(const json_t *record)
{
	strings digests = {0};
	json_t *profile;
	size_t index;

	json_array_foreach(json_object_get(record, "profiles"), index, profile)
		APPEND(digests, format("%s:%s", get_text_or(profile, "sha256", ""), get_text_or(profile, "mode", "")));
	return join(digests, ",");
}

struct sums {
	json_t *rules, *events, *restarts, *changes;
};

static void add_overview(struct tally *tally, const json_t *record, json_t *restart)
{
	selection exempted = selection_from_json(json_object_get(record, "exempted"));
	strings warnings = get_strings(record, "warnings");
	const char *reason = get_text_or(record, "reason", "");

	tally->about = get_text(record, "joins") ? tally->about : record;
	tally->nodes = get_number(record, "nodes");
	set_number(restart, "nodes", tally->nodes);
	if (is_type(record, "refused"))
		add_once(&tally->refusals, reason);
	else if (is_type(record, "gap"))
		add_once(&tally->gaps, reason);
	else if (is_type(record, "start") && !get_text(record, "joins"))
		set_flag(get_or_add(restart, "digests"), digests_of(record), true);
	/* A refresh may have reached only some nodes. */
	if (!is_type(record, "refused") && !is_type(record, "gap") && !get_text(record, "joins"))
		set_text(get_or_add(restart, "last_digests"), get_text_or(record, "node", ""), digests_of(record));
	FOR_EACH(one, exempted)
		add_once(&tally->exemptions, format("%s, by %s", one->name, one->reason ?: "?"));
	FOR_EACH(warning, warnings)
		add_once(&tally->warnings, *warning);
}

static void add_to(json_int_t *total, json_int_t count)
{
	*total = saturating_sum(*total, count);
}

static void add_change(const json_t *record, json_t *restart, const struct sums *sums)
{
	json_t *change = get_or_add(sums->changes, get_text_or(record, "order", ""));
	strings keys = words("time change by from reason", " ");
	const char *node = get_text_or(record, "node", "");

	FOR_EACH(key, keys)
		if (!json_object_get(change, *key))
			json_object_set(change, *key, json_object_get(record, *key));
	if (!json_object_get(change, "nodes"))
		json_object_set_new(change, "nodes", json_array());
	json_array_append(json_object_get(change, "nodes"), json_object_get(record, "node"));
	if (same(get_text(record, "change"), "quarantine"))
		set_flag(get_or_add(restart, "quarantined"), node, true);
	else if (same(get_text(record, "change"), "lift"))
		json_object_del(json_object_get(restart, "quarantined"), node);
}

/* The last summary, or else the progress. */
static const json_t *totals_of(const json_t *run)
{
	const json_t *totals = NULL;
	json_t *record;
	size_t index;

	json_array_foreach(run, index, record)
		if (is_type(record, "summary") || (!totals && is_type(record, "progress")))
			totals = record;
	return totals;
}

/* An event's records are behind between one doubling of its count and the next. */
static void add_unwritten(const json_t *run, const json_t *progress, const struct sums *sums)
{
	json_t *by_id = json_object(), *record;
	const char *id;
	size_t index;

	json_array_foreach(run, index, record)
		if (is_type(record, "event"))
			fold_under(by_id, get_text_or(record, "id", ""), record);
	json_object_foreach(by_id, id, record) {
		json_int_t now = get_number(json_object_get(progress, "event_counts"), id);

		if (now > get_number(record, "count")) {
			set_number(record, "count", saturating_sum(now, -get_number(record, "count")));
			fold_event(sums->events, record);
		}
	}
}

static void add_progress(struct tally *tally, const json_t *progress, json_t *restart)
{
	const char *time = get_text_or(progress, "time", "");

	set_flag(get_or_add(restart, "live"), get_text_or(progress, "node", ""), true);
	if (!tally->oldest_progress || strcmp(time, tally->oldest_progress) < 0)
		tally->oldest_progress = time;
}

/* Without totals, a run's events are the least that happened. */
static void add_run(struct tally *tally, const json_t *run, const struct sums *sums)
{
	const json_t *first = json_array_get(run, 0), *totals = totals_of(run);
	json_t *restart = get_or_add(sums->restarts, format("%lld", get_number(first, "restart"))), *record,
	       *counted = json_array();
	bool refused = false, details_ended = false;
	size_t index;

	json_array_append(tally->runs, (json_t *)run);
	tally->about = tally->about ? tally->about : first;
	tally->started = tally->started ?: get_text(first, "started");
	if (!json_object_get(restart, "first"))
		json_object_set(restart, "first", (json_t *)first);
	set_flag(get_or_add(restart, "began"), get_text_or(first, "node", ""), true);
	json_array_foreach(run, index, record) {
		if (is_type(record, "event")) {
			fold_event(sums->events, record);
			json_array_append(counted, record);
		} else if (is_type(record, "details")) {
			details_ended = true;
		} else if (!is_type(record, "progress")) {
			add_overview(tally, record, restart);
		}
		if (is_type(record, "change"))
			add_change(record, restart, sums);
		refused |= is_type(record, "refused");
	}
	if (is_type(totals, "summary") || refused)
		set_flag(get_or_add(restart, "reported"), get_text_or(first, "node", ""), true);
	if (totals) {
		counted = json_object_get(totals, "rules");
		add_to(&tally->denied, get_number(totals, "denied"));
		add_to(&tally->audited, get_number(totals, "audited"));
		add_to(&tally->undetailed, get_number(totals, "undetailed"));
		add_to(&tally->details, get_number(totals, "details"));
		add_to(&tally->missing, get_number(totals, "missing"));
	}
	if (get_number(totals, "details") && !details_ended)
		add_once(&tally->gaps, "some of its events are still on their way from a node, or were lost there");
	if (is_type(totals, "summary")) {
		tally->has_summary = true;
		set_text(restart, "ended", get_text(totals, "time"));
	} else if (totals) {
		add_progress(tally, totals, restart);
		add_unwritten(run, totals, sums);
	}
	json_array_foreach(counted, index, record) {
		json_t *rule = pick_members(record, words("action would_deny op profile rule hint alert count", " "));

		fold_under(sums->rules, rule_key(rule), rule);
		if (routine_part(record))
			add_number(json_object_get(sums->rules, rule_key(rule)), "routine", routine_part(record));
		if (verdict_of(rule) == KRSI_DENY)
			add_to(&tally->routine, routine_part(record));
		if (!totals)
			add_to(verdict_of(rule) == KRSI_DENY ? &tally->denied : &tally->audited,
			       get_number(rule, "count"));
	}
}

static int compare_times(const json_t *a, const json_t *b)
{
	return strcmp(get_text_or(a, "time", ""), get_text_or(b, "time", ""));
}

static bool has_one_value(json_t *object)
{
	const json_t *first = NULL;
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (!json_equal(value, first = first ?: value))
			return false;
	return true;
}

static void finish(struct tally *tally, const struct sums *sums)
{
	json_t *events = sorted_values(sums->events, compare_by_weight), *item;
	json_int_t missing = 0;
	const char *key;
	size_t index;

	json_object_foreach(sums->restarts, key, item) {
		json_int_t lacking = saturating_sum(get_number(item, "nodes"),
						    -(json_int_t)json_object_size(json_object_get(item, "reported")));

		missing = lacking > missing ? lacking : missing;
		tally->profiles_differ |= json_object_size(json_object_get(item, "digests")) > 1 ||
					  !has_one_value(json_object_get(item, "last_digests"));
		tally->nodes_live = (json_int_t)json_object_size(json_object_get(item, "live"));
		tally->nodes_in_quarantine = (json_int_t)json_object_size(json_object_get(item, "quarantined"));
	}
	tally->nodes_reported = tally->nodes > missing ? tally->nodes - missing : 0;
	tally->restarts = (json_int_t)json_object_size(sums->restarts) - 1;
	json_object_foreach(sums->rules, key, item)
		json_object_set_new(item, "events", json_array());
	json_array_foreach(events, index, item)
		json_array_append(json_object_get(json_object_get(sums->rules, rule_key(item)), "events"), item);
	tally->changes = sorted_values(sums->changes, compare_times);
	tally->rules = sorted_values(sums->rules, compare_by_weight);
}

static int compare_starts(const json_t *a, const json_t *b)
{
	return strcmp(get_text_or(json_array_get(a, 0), "started", ""),
		      get_text_or(json_array_get(b, 0), "started", ""));
}

static bool differ_in(const json_t *a, const json_t *b, const char *key)
{
	return json_object_get(a, key) && json_object_get(b, key) &&
	       !json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool starts_after_end(const json_t *restart, const json_t *first)
{
	const char *ended = get_text(restart, "ended");
	int64_t last = 0, begins = 0;

	return parse_time(ended ?: get_text_or(json_object_get(restart, "first"), "started", ""), &last) &&
	       parse_time(get_text_or(first, "started", ""), &begins) &&
	       begins - last > (ended ? CLOCK_SKEW : LONGEST_JOB);
}

static json_t *restart_of(const struct sums *sums, const json_t *record)
{
	return json_object_get(sums->restarts, format("%lld", get_number(record, "restart")));
}

/* No prolog is told when its job was submitted. But each restart of a job lands once on each of its nodes. */
static bool is_another_job(const struct tally *tally, const struct sums *sums, const json_t *first)
{
	const json_t *restart = restart_of(sums, first), *peer = json_object_get(restart, "first"),
		     *began = json_object_get(restart, "began");

	if (differ_in(tally->about, first, "uid") || differ_in(tally->about, first, "cluster"))
		return true;
	if (get_text(first, "joins"))
		return false;
	if (!restart)
		return get_number(first, "restart") < get_number(tally->about, "restart") &&
		       starts_after_end(restart_of(sums, tally->about), first);
	return json_object_get(began, get_text_or(first, "node", "")) || differ_in(peer, first, "account") ||
	       differ_in(peer, first, "partition") || starts_after_end(restart, first) ||
	       (get_number(peer, "nodes") && (json_int_t)json_object_size(began) >= get_number(peer, "nodes"));
}

tallies tally_records(const json_t *records)
{
	json_t *by_run = json_object(), *item, *runs;
	tallies all = {0};
	size_t index;

	json_array_foreach(records, index, item) {
		const char *run = get_text_or(item, "run", "");

		if (!json_object_get(by_run, run))
			json_object_set_new(by_run, run, json_array());
		json_array_append(json_object_get(by_run, run), item);
	}
	json_array_foreach(records, index, item)
		if (get_text(item, "replaces"))
			json_object_del(by_run, get_text(item, "replaces"));
	runs = sorted_values(by_run, compare_starts);
	for (index = 0; index < json_array_size(runs);) {
		struct sums sums = {json_object(), json_object(), json_object(), json_object()};
		struct tally tally = {.jobs = 1, .earlier_jobs = all.count, .runs = json_array()};

		do
			add_run(&tally, json_array_get(runs, index++), &sums);
		while (index < json_array_size(runs) &&
		       !is_another_job(&tally, &sums, json_array_get(json_array_get(runs, index), 0)));
		finish(&tally, &sums);
		tally.is_latest = index == json_array_size(runs);
		APPEND(all, tally);
	}
	return all;
}

bool tally_is_complete(const struct tally *tally)
{
	return tally->nodes && tally->nodes_reported == tally->nodes && !tally->gaps.count;
}

size_t tally_changes(const struct tally *tally, const char *kind)
{
	size_t count = 0, index;
	json_t *change;

	json_array_foreach(tally->changes, index, change)
		count += same(get_text(change, "change"), kind);
	return count;
}

bool gather_record(const json_t *record, void *gathering)
{
	const struct gathering *into = gathering;
	USING_POOL(into->pool);

	return json_array_append_new(into->records, json_deep_copy(record)) == 0;
}
