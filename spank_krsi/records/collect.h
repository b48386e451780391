/* Takes a job's counts and events out of the kernel, as records. */
#pragma once

#include "enforce/binding.h"
#include "records/journal.h"

struct reading {
	json_t *rules;
	struct evidence evidence;
	json_int_t denied, audited;
};

bool reading_take(struct reading *reading, const struct job *job, const struct build *build);
/* The same, opening the job's build for the moment. */
bool reading_take_now(struct reading *reading, const struct job *job);
/* Adds an event's fields, but not its count. */
void reading_fill_event(const struct reading *reading, const struct folded_event *folded, json_t *record);
/* The rules that matched, each with its count. */
json_t *reading_rules(const struct reading *reading);

/* Adds what the journal lacks. Until the end, a repeat is added only when its count has doubled. */
void journal_add_events(struct journal *journal, const struct reading *reading, bool is_end);
/* Adds the events and a summary, unless the journal's last summary is still right. */
void journal_add_summary(struct journal *journal, const struct reading *reading, uint64_t lingering);
/* Adds a record that says which job this is, and its profiles. */
json_t *journal_add_overview(struct journal *journal, const char *type);
