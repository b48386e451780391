/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <syslog.h>
#include <unistd.h>

#include "records/alerts.h"
#include "records/chain.h"
#include "records/syslog.h"
#include "util/clock.h"
#include "util/files.h"

const char *journal_path(const struct job *job)
{
	return job_file(job, "journal.jsonl");
}

bool is_type(const json_t *record, const char *type)
{
	return same(get_text(record, "type"), type);
}

bool has_record(const char *text, const char *type)
{
	/* Within a value, the quotes would be escaped. */
	return strstr(text, format(",\"type\":\"%s\",", type));
}

bool is_well_formed(const json_t *record)
{
	return get_number(record, "v") > 0 && get_number(record, "job") > 0 && get_number(record, "seq") > 0 &&
	       json_is_integer(json_object_get(record, "uid")) && get_text(record, "type") && get_text(record, "run") &&
	       get_text(record, "cluster") && get_text(record, "time");
}

const char *profile_names(const json_t *profiles)
{
	return selection_names(selection_from_json(profiles));
}

json_t *next_record(const char **text)
{
	for (const char *end; (end = strchr(*text, '\n'));) {
		json_t *record = json_loadb(*text, (size_t)(end - *text), 0, NULL);

		*text = end + 1;
		if (get_text(record, "type"))
			return record;
	}
	return NULL;
}

bool journal_open(struct journal *journal, const struct job *job, int64_t timeout)
{
	const char *start, *text;

	*journal = (struct journal){.job = job, .records = json_array()};
	journal->file = open(journal_path(job), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (journal->file < 0)
		return fail_to_write("%s: %m", journal_path(job));
	if (!lock_descriptor(journal->file, LOCK_EX, timeout))
		return fail_within("%s", journal_path(job));
	if (!(start = text = read_descriptor(journal->file, MAX_JOURNAL_SIZE, NULL)))
		return false;
	for (json_t *record; (record = next_record(&text));)
		json_array_append_new(journal->records, record);
	journal->saved = json_array_size(journal->records);
	/* A writer that was killed may have left half a line. */
	return !*text || ftruncate(journal->file, text - start) == 0 || fail("%s: %m", journal_path(job));
}

void journal_close(const struct journal *journal)
{
	close_descriptor(&journal->file);
}

json_t *record_outside_journal(const struct job *job, const char *type, int64_t time, json_int_t seq)
{
	json_t *record = json_pack("{si ss ss}", "v", RECORD_VERSION, "type", type, "time", time_text(time));

	set_text(record, "cluster", job->cluster ? job->cluster : "");
	set_text(record, "node", job->node);
	set_number(record, "job", job->id);
	set_number(record, "restart", job->restart);
	set_number(record, "uid", job->uid);
	set_text(record, "user", job->user);
	set_text(record, "account", job->account);
	set_text(record, "started", time_text(job->started));
	set_text(record, "run", job->run);
	set_text(record, "joins", job->joins);
	set_number(record, "seq", seq);
	return record;
}

json_t *journal_add(struct journal *journal, const char *type, int64_t time)
{
	json_t *record =
		record_outside_journal(journal->job, type, time, (json_int_t)json_array_size(journal->records) + 1);

	json_array_append_new(journal->records, record);
	return record;
}

bool journal_save(struct journal *journal)
{
	strings lines = {0}, ordinary = {0}, warnings = {0};
	size_t first = journal->saved;
	json_t *alerts = json_array();
	const char *text;

	for (; journal->saved < json_array_size(journal->records); journal->saved++)
		APPEND(lines, chain_seal(json_array_get(journal->records, journal->saved),
					 get_text(json_array_get(journal->records, journal->saved - 1), "chain")));
	if (!lines.count)
		return true;
	for (size_t i = 0; i < lines.count; i++) {
		json_t *record = json_array_get(journal->records, first + i);

		if (get_flag(record, "alert")) {
			APPEND(warnings, lines.items[i]);
			json_array_append(alerts, record);
		} else {
			APPEND(ordinary, lines.items[i]);
		}
	}
	/* A writer that is killed had better alert twice than never. */
	alerts_add(journal->job, alerts);
	text = format("%s\n", join(lines, "\n"));
	if (!write_all(journal->file, text, strlen(text)))
		return fail_within("%s", journal_path(journal->job));
	syslog_lines(LOG_WARNING, warnings);
	syslog_lines(LOG_INFO, ordinary);
	return true;
}

json_t *journal_last(const struct journal *journal, const char *type)
{
	for (size_t index = json_array_size(journal->records); index-- > 0;)
		if (is_type(json_array_get(journal->records, index), type))
			return json_array_get(journal->records, index);
	return NULL;
}
