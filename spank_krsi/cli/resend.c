/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "accounting/batch.h"
#include "cli/archive.h"
#include "cli/cli.h"
#include "records/journal.h"
#include "records/kept.h"
#include "records/log_file.h"
#include "util/digest.h"

struct resending {
	struct pool *pool;
	const char *log_dir, *pruned;
	struct batch batch;
	json_t *hashes; /* of the profiles that have gone */
	json_int_t records, jobs, last_job, malformed;
};

static bool send_record(struct resending *work, const json_t *record)
{
	work->malformed += !batch_add(&work->batch, record);
	return !batch_is_full(&work->batch) || batch_send(&work->batch);
}

static void note_hash(const struct resending *work, const char *sha256)
{
	USING_POOL(work->pool);

	set_flag(work->hashes, sha256, true);
}

static bool send_profile(struct resending *work, const json_t *record, const char *sha256)
{
	const char *text = is_hash(sha256, 2 * DIGEST_SIZE) && !json_object_get(work->hashes, sha256)
				   ? log_file_read_profile(work->log_dir, sha256, get_number(record, "uid"))
				   : NULL;

	if (!text)
		return true;
	note_hash(work, sha256);
	text = kept_records(record, sha256, text, true);
	for (const json_t *part; (part = next_record(&text));)
		if (!send_record(work, part))
			return false;
	return true;
}

static bool resend(const json_t *record, void *context)
{
	SCOPED_POOL;
	struct resending *work = context;
	selection profiles = selection_from_json(json_object_get(record, "profiles"));

	/* What `run` and `confine` record stays on its node. */
	if (get_number(record, "job") > FIRST_LOCAL_ID ||
	    (work->pruned && strcmp(get_text_or(record, "time", ""), work->pruned) <= 0))
		return true;
	work->records++;
	work->jobs += work->last_job != get_number(record, "job");
	work->last_job = get_number(record, "job");
	FOR_EACH(chosen, profiles)
		if (!send_profile(work, record, chosen->sha256))
			return false;
	return send_record(work, record);
}

int command_resend(const char *about, int count, char **arguments)
{
	struct archive archive = {.is_local = true}, service;
	struct resending work = {pool_current(), .hashes = json_object()};
	const struct site *site = &archive.node.site;
	const struct option_spec options[] = {{"starttime", 'S', "TIME",
					       "Only the records from this time on, as for sacct",
					       .value = &archive.query.since},
					      {0}};

	parse_options(&(struct usage){"krsi resend", "", about, 0, 0}, options, count, arguments);
	if (!need_root("resend") || !archive_prepare(&archive, (strings){0}) ||
	    !(site->accounting || fail("plugstack.conf has no accounting=, so there is no service to send to")))
		return give_up();
	service = archive;
	service.is_local = false;
	service.query.skips_warnings = true;
	/* What retention took would come back one node at a time, and spoil its jobs' lines in sacct. */
	work.pruned = archive_describe(&service) ? service.pruned : NULL;
	work.log_dir = site->log_dir;
	work.batch = batch_begin(site->accounting);
	if (!query_log_dir(site->log_dir, &archive.query, NULL, resend, &work) || !batch_send(&work.batch))
		return give_up();
	printf("Sent %lld record%s of %lld job%s. The service has kept those that it lacked.\n",
	       work.records - work.malformed, plural(work.records - work.malformed), work.jobs, plural(work.jobs));
	if (work.malformed)
		complain("%lld malformed record%s in %s could not be sent", work.malformed, plural(work.malformed),
			 site->log_dir);
	return work.malformed ? EXIT_NO : EXIT_YES;
}
