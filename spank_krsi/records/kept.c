/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/kept.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "records/collect.h"
#include "records/syslog.h"
#include "util/digest.h"
#include "util/files.h"

#define SENT_DIR RUN_DIR "/sent-profiles"
#define PART_SIZE (128 << 10)
#define MAX_PARTS 4096

const char *kept_path(const struct job *job)
{
	return job_file(job, "profiles.jsonl");
}

bool is_hash(const char *text, size_t fewest_digits)
{
	size_t digits = text ? strspn(text, "0123456789abcdef") : 0;

	return text && !text[digits] && digits >= fewest_digits && digits <= 2 * DIGEST_SIZE;
}

static const char *note_of(const struct job *job, const char *sha256, bool is_private)
{
	return format(SENT_DIR "/%s", digest_text(format("%s %s %s %" PRId64, sha256, job->log_dir,
							 job->accounting ?: "", is_private ? job->uid : -1)));
}

const char *kept_records(const json_t *overview, const char *sha256, const char *text, bool is_private)
{
	size_t size = strlen(text), parts = size / PART_SIZE + 1;
	json_int_t first = PROFILES_SEQ + strtoll(copy_text(sha256, 8), NULL, 16) * MAX_PARTS;
	strings lines = {0};

	for (size_t part = 0; part < parts; part++) {
		json_t *record = json_deep_copy(overview);

		json_object_del(record, "chain");
		set_text(record, "type", "profile");
		set_number(record, "seq", first + (json_int_t)part);
		set_text(record, "sha256", sha256);
		set_flag(record, "private", is_private);
		set_number(record, "part", (json_int_t)part);
		set_number(record, "parts", (json_int_t)parts);
		set_bytes(record, "text", text + part * PART_SIZE, MIN(PART_SIZE, size - part * PART_SIZE));
		APPEND(lines, format("%s\n", json_line(record)));
	}
	return join(lines, "");
}

const char *kept_gather(strings *parts, const json_t *record)
{
	if (get_number(record, "part") != (json_int_t)parts->count)
		*parts = (strings){0};
	if (get_number(record, "part") == (json_int_t)parts->count)
		APPEND(*parts, format("%s", get_text_or(record, "text", "")));
	return parts->count && get_number(record, "parts") == (json_int_t)parts->count ? join(*parts, "") : NULL;
}

void kept_add(const struct job *job, const struct chosen *chosen)
{
	const struct profile *profile = chosen->profile;
	const char *lines;
	struct stat note;
	json_t *text;

	if (!profile || (stat(note_of(job, chosen->sha256, profile->is_private), &note) == 0 &&
			 llabs(wall_time() - note.st_mtime * SECOND) < DAY))
		return;
	/* That takes out what the hash leaves out, or one user's hints would be shown to another with the same rules.
	 */
	profile_json_digest(text = profile_json(profile));
	lines = kept_records(fill_overview(record_outside_journal(job, "profile", wall_time(), 0), job), chosen->sha256,
			     json_line(text), profile->is_private);
	lines = format("%s%s", read_file(kept_path(job), MAX_JOURNAL_SIZE, NULL) ?: "", lines);
	if (!replace_file(kept_path(job), lines, strlen(lines), 0600))
		alert("job %" PRId64 ": can't keep the text of profile %s: %s", job->id, chosen->name, last_error());
}

/* A user could fill /run with notes of their own profiles, so those go with every job. */
static bool is_users(const struct job *job, const char *sha256)
{
	FOR_EACH(chosen, job->profiles)
		if (same(chosen->sha256, sha256))
			return strchr(chosen->name, ':');
	return false;
}

void kept_note_sent(const struct job *job)
{
	const char *text = read_file(kept_path(job), MAX_JOURNAL_SIZE, NULL) ?: "";

	for (const json_t *record; (record = next_record(&text));)
		if (!is_users(job, get_text(record, "sha256")) && make_trusted_directory(SENT_DIR, 0700))
			replace_file(note_of(job, get_text(record, "sha256"), get_flag(record, "private")), "", 0,
				     0600);
}
