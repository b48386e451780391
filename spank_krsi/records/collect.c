#include "records/collect.h"

#include <inttypes.h>

#include "records/event.h"
#include "util/clock.h"

bool reading_take(struct reading *reading, const struct job *job, const struct build *build)
{
	uint32_t slot = binding_find(build, (uint64_t)job->binding);
	json_t *rule;
	size_t index;

	*reading = (struct reading){.rules = job_load_rules(job)};
	if (!slot)
		return fail("the job's binding is no longer in the kernel");
	if (!reading->rules || !binding_read(build, slot, json_array_size(reading->rules), &reading->evidence))
		return false;
	json_array_foreach(reading->rules, index, rule)
		*(same(get_text(rule, "action"), "deny") ? &reading->denied : &reading->audited) +=
			(json_int_t)reading->evidence.counts[index];
	return true;
}

bool reading_take_now(struct reading *reading, const struct job *job)
{
	OPEN_BUILD struct build build;

	return build_open(&build, job->build) && reading_take(reading, job, &build);
}

void reading_fill_event(const struct reading *reading, const struct folded_event *folded, json_t *record)
{
	json_object_update(record, json_array_get(reading->rules, folded->event.rule));
	json_object_del(record, "hint");
	event_fill(record, &folded->event);
	set_text(record, "id", format("%016" PRIx64, folded->key));
}

json_t *reading_rules(const struct reading *reading)
{
	json_t *matched = json_array(), *rule;
	size_t index;

	json_array_foreach(reading->rules, index, rule) {
		if (reading->evidence.counts[index]) {
			rule = json_copy(rule);
			set_number(rule, "count", (json_int_t)reading->evidence.counts[index]);
			json_array_append_new(matched, rule);
		}
	}
	return matched;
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

	FOR_EACH(folded, reading->evidence.events) {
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
	set_number(record, "nodes", journal->job->nodes);
	json_object_set(record, "profiles", journal->job->profiles);
	return record;
}

void journal_add_summary(struct journal *journal, const struct reading *reading, uint64_t lingering)
{
	json_t *summary = journal_last(journal, "summary");

	if (summary && !get_number(summary, "lingering") == !lingering &&
	    get_number(summary, "denied") == reading->denied && get_number(summary, "audited") == reading->audited)
		return;
	journal_add_events(journal, reading, true);
	summary = journal_add_overview(journal, "summary");
	set_number(summary, "denied", reading->denied);
	set_number(summary, "audited", reading->audited);
	set_number(summary, "undetailed",
		   reading->denied + reading->audited - get_number(reported_counts(journal), ""));
	json_object_set_new(summary, "rules", reading_rules(reading));
	if (lingering)
		set_number(summary, "lingering", (json_int_t)lingering);
}
