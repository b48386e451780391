/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The text of each profile that a job has had is kept under its hash, in log_dir and by the service. It travels to them
 * as records of type "profile", beside the journal of a job. A node sends each of the site's at most once a day.
 */
#pragma once

#include "records/job.h"

/* Where a job's wait. */
const char *kept_path(const struct job *job);
/* Adds one of its profiles, if that is due. It reports a failure to syslog. */
void kept_add(const struct job *job, const struct chosen *chosen);
/* Call it once they are on their way. */
void kept_note_sent(const struct job *job);

/* One text as records, which take their other fields from `overview`. Returns JSON Lines. */
const char *kept_records(const json_t *overview, const char *sha256, const char *text, bool is_private);
/* Gathers such records, and returns the text with the last of them; until then, NULL. `parts` begins empty. */
const char *kept_gather(strings *parts, const json_t *record);
bool is_hash(const char *text, size_t fewest_digits);
