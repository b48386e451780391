/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/chain.h"

#include <string.h>
#include <sys/param.h>

#include "records/journal.h"
#include "util/digest.h"

static const char *link_of(const char *previous, const char *line)
{
	return digest_text(format("%s%s", previous ?: "", line));
}

const char *chain_seal(json_t *record, const char *previous)
{
	const char *line = json_line(record), *link = link_of(previous, line);

	json_object_set_new(record, "chain", json_string(link));
	return format("%.*s,\"chain\":\"%s\"}", (int)strlen(line) - 1, line, link);
}

static bool follows(const json_t *record, const char *previous)
{
	json_t *bare = json_copy((json_t *)record);

	json_object_del(bare, "chain");
	return same(get_text(record, "chain"), link_of(previous, json_line(bare)));
}

static void add_problem(const struct chain_check *check, const json_t *run, const char *problem)
{
	USING_POOL(check->outer);
	json_t *row = json_deep_copy(json_object_get(run, "about"));

	set_text(row, "problem", problem);
	json_array_append_new(check->problems, row);
}

static void add_loss(const struct chain_check *check, const json_t *run, const char *problem)
{
	if (!check->pruned || strcmp(get_text_or(json_object_get(run, "about"), "started", ""), check->pruned) > 0)
		add_problem(check, run, problem);
}

static const char *records_named(const char *kind, json_int_t first, json_int_t last)
{
	return first == last ? format("%s %lld is", kind, first) : format("%ss %lld to %lld are", kind, first, last);
}

static void close_runs(struct chain_check *check)
{
	const char *key;
	json_t *run;

	json_object_foreach(check->open_runs, key, run) {
		SCOPED_POOL;

		if (get_flag(run, "start") && !get_flag(run, "summary") && !get_flag(run, "progress"))
			add_loss(
				check, run,
				"it has no summary: it is still running, its node crashed, or its last records were removed");
		else if (get_flag(run, "has_details") && !get_flag(run, "details"))
			add_loss(check, run,
				 "its details have no end: they are on their way, or the last were removed");
		else if (get_flag(run, "details") && !get_flag(run, "start"))
			add_loss(check, run, "only its details are left");
	}
	pool_empty(&check->pool);
	check->open_runs = NULL;
}

static json_t *run_of(struct chain_check *check, const json_t *record)
{
	USING_POOL(&check->pool);
	json_t *run = json_object_get(check->open_runs, get_text_or(record, "run", ""));
	strings keys = STRINGS("job", "user", "node", "run", "started");

	if (run)
		return run;
	check->runs++;
	check->open_runs = check->open_runs ?: json_object();
	run = get_or_add(check->open_runs, get_text_or(record, "run", ""));
	FOR_EACH(key, keys)
		json_object_set_new(get_or_add(run, "about"), *key, json_deep_copy(json_object_get(record, *key)));
	return run;
}

/* `last` has the place and the chain of the record before. */
static void check_link(struct chain_check *check, const json_t *run, const json_t *last, const json_t *record,
		       json_int_t place)
{
	const char *kind = get_number(record, "seq") > DETAILS_SEQ ? "detail" : "record";
	json_int_t expected = get_number(last, "place") + 1;

	if (get_flag(record, "left_out"))
		add_problem(check, run,
			    format("%s not whole, for want of room on the way from the node",
				   records_named(kind, MIN(expected, place), place)));
	else if (place > expected)
		add_loss(check, run, format("%s missing", records_named(kind, expected, place - 1)));
	else if (place < expected)
		add_problem(check, run, format("%s %lld is out of place", kind, place));
	else if (get_text(record, "chain") && !follows(record, get_text(last, "chain")))
		add_problem(check, run, format("%s %lld was changed", kind, place));
	else if (!get_text(record, "chain") && get_text(last, "chain"))
		add_problem(check, run, format("%s %lld has lost its hash", kind, place));
	check->unchained += !get_text(record, "chain");
}

static void note_record(struct chain_check *check, json_t *run, json_t *last, const json_t *record, json_int_t place)
{
	USING_POOL(&check->pool);

	set_flag(run, is_type(record, "refused") ? "summary" : get_text(record, "type"), true);
	if (get_number(record, "details"))
		set_flag(run, "has_details", true);
	if (!last)
		return;
	set_number(last, "place", place);
	json_object_del(last, "chain");
	json_object_set_new(last, "chain", json_deep_copy(json_object_get(record, "chain")));
}

static json_t *last_of(struct chain_check *check, json_t *run, json_int_t seq)
{
	USING_POOL(&check->pool);

	return seq == PROGRESS_SEQ ? NULL : get_or_add(run, seq > DETAILS_SEQ ? "last detail" : "last record");
}

void chain_check_begin(struct chain_check *check)
{
	*check = (struct chain_check){.problems = json_array(), .outer = pool_current()};
}

void chain_check_add(struct chain_check *check, const json_t *record)
{
	SCOPED_POOL;
	json_int_t seq = get_number(record, "seq"), place = seq > DETAILS_SEQ ? seq - DETAILS_SEQ : seq;
	json_t *run, *last;

	if (get_number(record, "job") != check->job)
		close_runs(check);
	check->job = get_number(record, "job");
	run = run_of(check, record);
	last = last_of(check, run, seq);
	if (seq == DETAILS_END_SEQ)
		place = saturating_sum(get_number(record, "count"), 1);
	if (last) {
		check->records++;
		check_link(check, run, last, record, place);
	}
	note_record(check, run, last, record, place);
}

void chain_check_end(struct chain_check *check)
{
	close_runs(check);
}
