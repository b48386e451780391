/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's counts and events, as records in its journal. */
#pragma once

#include "records/journal.h"
#include "records/reading.h"

/* Adds an event's fields, but not its count. */
void fill_event(const struct counted_rule *rule, const struct folded_event *folded, json_t *record);

/* Adds the changes and events that the journal lacks. Until the end, a repeat is added only when its count has doubled.
 */
void journal_add_events(struct journal *journal, const struct reading *reading, bool is_end);
/* Adds the events and a summary, unless the journal's last summary is still right. Says whether it did. */
bool journal_add_summary(struct journal *journal, const struct reading *reading, uint64_t lingering);
/* Adds the fields that say which job a record is of, and its profiles. Returns the record. */
json_t *fill_overview(json_t *record, const struct job *job);
/* Adds a record that says which job this is, and its profiles. */
json_t *journal_add_overview(struct journal *journal, const char *type);
/* A running job's totals so far, with the counts of the events that the journal is behind on. It is not added. */
json_t *journal_progress(const struct journal *journal, const struct reading *reading);
