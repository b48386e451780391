/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/verify.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "accounting/keys.h"
#include "accounting/ledger.h"
#include "accounting/schema.h"
#include "accounting/sums.h"
#include "records/journal.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/options.h"

#define MAX_SHOWN 100

struct head {
	json_int_t first, last;
	char chain[2 * DIGEST_SIZE + 1], pruned[32];
	bool is_expiry, is_unsound;
};

struct verifying {
	struct store store;
	struct ledger ledger;
	LIST(struct head) heads, expiries; /* in order */
	size_t next_head, heads_met;
	json_int_t problems;
};

static void report(struct verifying *work, const char *problem)
{
	if (work->problems++ < MAX_SHOWN)
		puts(printable(problem));
}

static int compare_heads(const void *a, const void *b)
{
	json_int_t one = ((const struct head *)a)->last, other = ((const struct head *)b)->last;

	return (one > other) - (one < other);
}

static bool parse_head(const char *line, struct head *head)
{
	SCOPED_POOL;
	const char *start = strstr(line, HEAD_START) ?: strstr(line, EXPIRY_START);
	const json_t *object = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;

	*head = (struct head){get_number(object, "first"), get_number(object, "last"),
			      .is_expiry = is_type(object, "expiry"), .is_unsound = get_number(object, "unsound")};
	snprintf(head->pruned, sizeof(head->pruned), "%s", get_text_or(object, "pruned", ""));
	snprintf(head->chain, sizeof(head->chain), "%s", get_text_or(object, "chain", ""));
	return head->last > 0;
}

static bool read_heads(struct verifying *work, const char *path)
{
	FILE *file = same(path, "-") ? stdin : fopen(path, "re");
	struct head head;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return fail("%s: %m", path);
	while (getline(&line, &size, file) > 0) {
		if (!parse_head(line, &head))
			continue;
		if (head.is_expiry)
			APPEND(work->expiries, head);
		else
			APPEND(work->heads, head);
	}
	free(line);
	fclose(file);
	if (!work->heads.count)
		return fail("%s has no line with " HEAD_START "; give what krsi-acctd sent to syslog, as plain text",
			    path);
	qsort(work->heads.items, work->heads.count, sizeof(head), compare_heads);
	if (work->expiries.count)
		qsort(work->expiries.items, work->expiries.count, sizeof(head), compare_heads);
	return true;
}

static void meet_heads(struct verifying *work, json_int_t id, const unsigned char *chain)
{
	for (; work->next_head < work->heads.count && work->heads.items[work->next_head].last <= id;
	     work->next_head++) {
		const struct head *head = &work->heads.items[work->next_head];

		work->heads_met += head->last == id;
		if (head->last == id && !same(head->chain, hex(chain, DIGEST_SIZE)))
			report(work,
			       format("the records up to %lld are not those that syslog was told of: they were rewritten, or a backup was restored",
				      id));
	}
}

static void report_missing(struct verifying *work, json_int_t first, json_int_t last)
{
	if (first <= last)
		report(work, first == last ? format("record %lld was removed", first)
					   : format("records %lld to %lld were removed", first, last));
}

/* Queries go by these, so changing one would hide a record. */
static bool is_filed_rightly(const struct store *store, const struct rows *rows, const json_t *record)
{
	return same(row_text(rows, 10), "integer text integer text integer text text") &&
	       row_number(rows, 3) == get_number(record, "job") && same(row_text(rows, 4), get_text(record, "run")) &&
	       row_number(rows, 5) == get_number(record, "seq") &&
	       same(row_text(rows, 6), get_text(record, "cluster")) &&
	       row_number(rows, 7) == get_number(record, "uid") && same(row_text(rows, 8), get_text(record, "type")) &&
	       same(row_text(rows, 9), get_text(record, "time")) && keys_lead_to(store, record);
}

static bool check_records(struct verifying *work)
{
	OPEN_ROWS struct rows rows = store_select(
		&work->store,
		"SELECT id, chain, body, job, run, seq, cluster, uid, type, time, printf('%s %s %s %s %s %s %s', typeof(job),"
		" typeof(run), typeof(seq), typeof(cluster), typeof(uid), typeof(type), typeof(time)) FROM records ORDER BY id",
		"");
	unsigned char chain[DIGEST_SIZE], stored[DIGEST_SIZE];
	json_int_t next = work->ledger.first;

	memcpy(chain, work->ledger.anchor, DIGEST_SIZE);
	meet_heads(work, next - 1, chain);
	while (rows_next(&rows)) {
		SCOPED_POOL;
		const json_t *record = json_loads(row_text(&rows, 2), 0, NULL);
		json_int_t id = row_number(&rows, 0);
		const char *name = format("record %lld, of job %lld,", id, row_number(&rows, 3));

		if (id < next || id > work->ledger.last) {
			if (id >= 0 || !is_type(record, "progress"))
				report(work, format("%s was put in", name));
			continue;
		}
		report_missing(work, next, id - 1);
		ledger_link(chain, row_text(&rows, 2));
		row_digest(&rows, 1, stored);
		if (id == next && memcmp(chain, stored, DIGEST_SIZE) != 0)
			report(work, format("%s was changed", name));
		else if (!is_filed_rightly(&work->store, &rows, record))
			report(work, format("%s is not filed where queries look for it", name));
		memcpy(chain, stored, DIGEST_SIZE);
		meet_heads(work, id, chain);
		next = id + 1;
	}
	if (!rows_are_sound(&rows))
		return false;
	report_missing(work, next, work->ledger.last);
	if (next > work->ledger.last && memcmp(chain, work->ledger.head, DIGEST_SIZE) != 0)
		report(work, "the last record is not the one that the ledger has");
	return true;
}

static bool check_sums(struct verifying *work)
{
	OPEN_ROWS struct rows rows = store_select(&work->store, "SELECT DISTINCT job, cluster FROM sums", "");

	while (rows_next(&rows)) {
		SCOPED_POOL;

		if (!sums_are_right(&work->store, row_number(&rows, 0), row_text(&rows, 1)))
			report(work, format("the totals that reports use for job %lld are not those of its records",
					    row_number(&rows, 0)));
	}
	return rows_are_sound(&rows);
}

static void check_end(struct verifying *work)
{
	json_int_t last = work->heads.count ? work->heads.items[work->heads.count - 1].last : 0;

	if (last > work->ledger.last)
		report(work,
		       format("syslog was told of records up to %lld, and these end at %lld: they were cut short, or a backup was restored",
			      last, work->ledger.last));
}

/* Since the earliest head, only retention may have moved it. */
static void check_start(struct verifying *work)
{
	const struct ledger *ledger = &work->ledger;
	const char *pruned = "~";
	json_int_t first = INT64_MAX;

	FOR_EACH(head, work->heads) {
		first = MIN(first, head->first);
		pruned = strcmp(head->pruned, pruned) < 0 ? head->pruned : pruned;
	}
	FOR_EACH(expiry, work->expiries) {
		first = expiry->first <= first ? MAX(first, expiry->last + 1) : first;
		pruned = strcmp(expiry->pruned, pruned) > 0 ? expiry->pruned : pruned;
		if (expiry->is_unsound)
			report(work, format("records %lld to %lld had been changed when retention took them",
					    expiry->first, expiry->last));
	}
	if (ledger->first > first)
		report(work,
		       format("records %lld to %lld are gone, and these lines of syslog don't say that retention took them",
			      first, ledger->first - 1));
	else if (!ledger->pruned != (ledger->first == 1) ||
		 (ledger->pruned &&
		  (strcmp(ledger->pruned, pruned) > 0 || strcmp(ledger->pruned, time_text(wall_time())) > 0)))
		report(work, "the ledger's note of what retention took was changed");
}

static void print_verdict(const struct verifying *work)
{
	const struct ledger *ledger = &work->ledger;
	json_int_t count = ledger->last - ledger->first + 1;

	if (work->problems)
		printf("%lld problem%s%s.\n", work->problems, plural(work->problems),
		       work->problems > MAX_SHOWN ? format(", of which the first %d are shown", MAX_SHOWN) : "");
	else
		printf("%lld record%s, all as they arrived.\n", count, plural(count));
	if (ledger->pruned)
		printf("Retention took the first %lld, the latest of which was from %s.\n", ledger->first - 1,
		       printable(ledger->pruned));
	if (work->heads.count)
		printf("%zu of syslog's %zu heads were of records that are here.\n", work->heads_met,
		       work->heads.count);
	else
		puts("Whoever can write the database could have made its hashes anew; --heads would show that.");
	puts(ledger_head_line(ledger));
}

int verify_database(const char *path, const char *heads)
{
	struct verifying work = {0};
	bool is_read = (!heads || read_heads(&work, heads)) && (exists(path) || fail("%s: %m", path)) &&
		       store_open_current(&work.store, path) && store_run(&work.store, "BEGIN") &&
		       ledger_read(&work.store, &work.ledger) && check_records(&work) && check_sums(&work);

	store_close(&work.store);
	if (!is_read) {
		complain("%s", last_error());
		return EXIT_ERROR;
	}
	check_start(&work);
	check_end(&work);
	print_verdict(&work);
	return work.problems ? EXIT_NO : EXIT_YES;
}
