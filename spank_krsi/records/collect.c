/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/collect.h"

#include <inttypes.h>

#include "records/event.h"
#include "records/limits.h"
#include "util/clock.h"

void reading_fill_event(const struct reading *reading, const struct folded_event *folded, json_t *record)
{
	rule_fill(record, reading_rule_of(reading, &folded->event));
	event_fill(record, &folded->event);
	set_text(record, "id", format("%016" PRIx64, folded->key));
	if (folded->event.generation > 1)
		set_number(record, "generation", folded->event.generation);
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

void journal_add_events(struct journal *journal, const struct reading *reading, bool is_end)
{
	const json_t *reported = reported_counts(journal);

	FOR_EACH(folded, reading->events) {
		json_int_t before = get_number(reported, format("%016" PRIx64, folded->key)),
			   count = (json_int_t)folded->event.count;
		json_t *record;

		if (count <= before ||
		    (!is_end && before && __builtin_clzll((uint64_t)count) == __builtin_clzll((uint64_t)before)))
			continue;
		record = journal_add(journal, "event",
				     before ? wall_time() : wall_time_of_boot_time(folded->event.boot_time));
		reading_fill_event(reading, folded, record);
		set_number(record, "count", count - before);
	}
}

json_t *journal_add_overview(struct journal *journal, const char *type)
{
	json_t *record = journal_add(journal, type, wall_time());

	set_text(record, "partition", journal->job->partition);
	set_text(record, "alias", journal->job->alias);
	set_text(record, "replaces", journal->job->replaces);
	set_number(record, "nodes", journal->job->nodes);
	json_object_set_new(record, "profiles", selection_json(journal->job->profiles));
	return record;
}

bool journal_add_summary(struct journal *journal, const struct reading *reading, uint64_t lingering)
{
	json_t *summary = journal_last(journal, "summary");
	struct counts counts = reading->counts;

	if (summary && !get_number(summary, "lingering") == !lingering &&
	    get_number(summary, "denied") == counts.denied && get_number(summary, "audited") == counts.audited)
		return false;
	journal_add_events(journal, reading, true);
	summary = journal_add_overview(journal, "summary");
	set_number(summary, "denied", counts.denied);
	set_number(summary, "audited", counts.audited);
	set_number(summary, "routine", reading->routine.denied);
	set_number(summary, "undetailed", counts.denied + counts.audited - get_number(reported_counts(journal), ""));
	json_object_set_new(summary, "rules", rules_json(reading_matched(reading)));
	if (limit_warnings(reading->limit_hits).count)
		set_strings(summary, "warnings", limit_warnings(reading->limit_hits));
	if (lingering)
		set_number(summary, "lingering", (json_int_t)lingering);
	return true;
}
