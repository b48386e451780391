/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/outline.h"

#include <string.h>

#include "records/rules.h"

static json_t *name_of(const json_t *rule)
{
	return pick_members(rule, STRINGS("profile", "rule", "op", "action", "would_deny"));
}

static int by_name(const json_t *a, const json_t *b)
{
	return strcmp(json_line(name_of(a)), json_line(name_of(b)));
}

json_t *outline_of(const struct tally *tally, outline_counts *counts)
{
	json_t *outline = pick_members(tally->about, STRINGS("uid", "user", "account")), *profiles = json_array(),
	       *rules = json_array(), *unsorted = json_object(), *sorted, *item;
	size_t index;

	if (!tally_is_complete(tally) || tally->profiles_differ || tally->restarts || json_array_size(tally->changes))
		return NULL;
	json_array_foreach(json_object_get(tally->about, "profiles"), index, item)
		json_array_append_new(profiles, pick_members(item, STRINGS("name")));
	json_array_foreach(tally->rules, index, item)
		json_object_set(unsorted, format("%zu", index), item);
	*counts = (outline_counts){0};
	APPEND(*counts, tally->denied);
	APPEND(*counts, tally->audited);
	sorted = sorted_values(unsorted, by_name);
	json_array_foreach(sorted, index, item) {
		json_array_append_new(rules, name_of(item));
		APPEND(*counts, get_number(item, "count"));
		APPEND(*counts, routine_part(item));
	}
	json_object_set_new(outline, "profiles", profiles);
	json_object_set_new(outline, "rules", rules);
	set_flag(outline, "refused", tally->refusals.count);
	/* A summary that was too long has counts and no rules, and must not be added to those with none. */
	set_flag(outline, "counted", tally->denied || tally->audited);
	return outline;
}

void outline_add_sums(json_t *outline, json_int_t jobs, json_int_t last, outline_counts counts, const char *members)
{
	set_text(outline, "type", "jobs");
	set_number(outline, "jobs", jobs);
	set_number(outline, "job", last);
	set_text(outline, "members", members);
	for (size_t i = 0; i + 1 < counts.count; i += 2) {
		json_t *holder = i ? json_array_get(json_object_get(outline, "rules"), i / 2 - 1) : outline;

		set_number(holder, i ? "count" : "denied", counts.items[i]);
		set_number(holder, i ? "routine" : "audited", counts.items[i + 1]);
	}
}

struct tally outline_tally(const json_t *record)
{
	struct tally tally = {.about = record,
			      .jobs = get_number(record, "jobs"),
			      .denied = get_number(record, "denied"),
			      .audited = get_number(record, "audited"),
			      .nodes = 1,
			      .nodes_reported = 1,
			      .rules = json_object_get(record, "rules")};

	if (get_flag(record, "refused"))
		APPEND(tally.refusals, "");
	return tally;
}
