/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/cli.h"
#include "cli/history.h"
#include "cli/profile_text.h"
#include "cli/reconcile.h"
#include "evidence/index.h"
#include "records/chain.h"
#include "records/event.h"
#include "records/journal.h"
#include "records/rules.h"

#define EVIDENCE_VERSION 1
#define EVENT_COLUMNS "time job user node verdict op target program count rule"

struct assembly {
	struct pool *pool;
	struct history history;
	struct reconciliation reconciliation;
	struct chain_check chains;
	struct sheet sheets[SHEET_COUNT];
	FILE *records;
	json_t *totals, *texts;
	kept_profiles profiles;
};

static json_t *row_about(const json_t *record, const char *more_keys)
{
	return pick_members(record, words(format("job alias uid user account %s", more_keys), " "));
}

static void add_event(struct assembly *work, const json_t *event)
{
	json_t *row = row_about(event, "time node op path path_hex count routine profile rule");

	set_text(row, "verdict", verdicts[verdict_of(event)].past);
	set_text(row, "target", get_text(event, "path") ?: event_endpoint(event) ?: event_phrase(event));
	set_text(row, "program", get_text(event, "exe"));
	sheet_add(&work->sheets[verdict_of(event) == KRSI_DENY ? SHEET_DENIALS : SHEET_ACCESSES], row);
}

static bool add_record(const json_t *record, void *context)
{
	struct assembly *work = context;
	SCOPED_POOL;

	chain_check_add(&work->chains, record);
	fprintf(work->records, "%s\n", json_line(record));
	if (is_type(record, "event"))
		add_event(work, record);
	return !ferror(work->records) || fail("can't write records.jsonl: %m");
}

static void add_gap(struct assembly *work, const json_t *about, const char *problem)
{
	json_t *row = row_about(about, "started");

	set_text(row, "problem", problem);
	sheet_add(&work->sheets[SHEET_GAPS], row);
}

static void keep_text(struct assembly *work, const struct chosen *chosen, const struct profile *profile)
{
	USING_POOL(work->pool);

	if (json_object_get(work->texts, chosen->sha256))
		return;
	json_object_set_new(work->texts, chosen->sha256, describe_profile(profile));
	APPEND(work->profiles, profile);
}

static void add_policies(struct assembly *work, const struct tally *tally)
{
	json_t *policies = policies_of(tally), *policy;
	strings lacking = {0};
	size_t index;

	json_array_foreach(policies, index, policy) {
		selection had = selection_from_json(json_object_get(policy, "profiles"));

		FOR_EACH(chosen, had) {
			const struct profile *profile =
				history_profile(&work->history, chosen, get_number(tally->about, "uid"));
			json_t *row = row_about(tally->about, "");

			if (profile)
				keep_text(work, chosen, profile);
			else
				add_once(&lacking, save_error().message);
			json_object_update(
				row, json_array_get(json_object_get(policy, "profiles"), (size_t)(chosen - had.items)));
			json_object_update(row, row_about(policy, "time nodes variables"));
			set_text(row, "values", variables_phrase(json_object_get(policy, "variables")));
			sheet_add(&work->sheets[SHEET_POLICIES], row);
		}
	}
	FOR_EACH(problem, lacking)
		add_gap(work, tally->about, *problem);
}

static void add_totals(const struct assembly *work, const struct tally *tally)
{
	USING_POOL(work->pool);

	add_number(work->totals, "denied", tally->denied);
	add_number(work->totals, "audited", tally->audited);
	add_number(work->totals, "missing", tally->missing);
}

static void add_job(const struct tally *tally, void *context)
{
	struct assembly *work = context;
	json_t *row = row_about(tally->about, "partition"), *change;
	const char *problem = problem_of(tally);
	size_t index;

	set_text(row, "started", tally->started);
	set_number(row, "nodes", tally->nodes);
	set_text(row, "policy", tally->runs ? profile_names(json_object_get(tally->about, "profiles")) : "(unknown)");
	set_strings(row, "exempt_from", tally->exemptions);
	set_strings(row, "refusals", tally->refusals);
	set_number(row, "denied", tally->denied);
	set_number(row, "audited", tally->audited);
	set_number(row, "undetailed", tally->undetailed);
	set_text(row, "records", problem ? "incomplete" : tally->refusals.count ? "refused" : "complete");
	sheet_add(&work->sheets[SHEET_JOBS], row);
	if (problem)
		add_gap(work, row, problem);
	json_array_foreach(tally->changes, index, change) {
		json_t *line = row_about(tally->about, "");

		json_object_update(line, change);
		sheet_add(&work->sheets[SHEET_CHANGES], line);
	}
	add_policies(work, tally);
	add_totals(work, tally);
}

static bool has_run(const struct tally *tally, const char *id)
{
	json_t *run;
	size_t index;

	json_array_foreach(tally->runs, index, run)
		if (same(get_text(json_array_get(run, 0), "run"), id))
			return true;
	return false;
}

static void add_tally(const struct tally *tally, void *context)
{
	struct assembly *work = context;
	struct tally whole = reconciled(&work->reconciliation, tally, work->chains.pruned);
	json_t *problems = work->chains.problems;

	chain_check_end(&work->chains);
	for (size_t i = json_array_size(problems); i--;) {
		const json_t *problem = json_array_get(problems, i);

		if (!tally->is_latest && !has_run(tally, get_text(problem, "run")))
			continue;
		APPEND(whole.gaps,
		       format("on %s, %s", get_text_or(problem, "node", "?"), get_text(problem, "problem")));
		json_array_remove(problems, i);
	}
	add_job(&whole, work);
}

static json_t *summarise(const struct assembly *work, const struct archive *archive)
{
	json_t *summary = json_pack("{si ss}", "v", EVIDENCE_VERSION, "generated", time_text(wall_time()));

	archive_label(archive, summary);
	json_object_set(summary, "sacct", work->reconciliation.outcome);
	json_object_set(summary, "head", (json_t *)archive->head);
	for (int i = 0; i < SHEET_COUNT; i++)
		set_number(work->totals, work->sheets[i].name, work->sheets[i].count);
	set_number(work->totals, "records", work->chains.records);
	set_number(work->totals, "unchained", work->chains.unchained);
	json_object_set(summary, "totals", work->totals);
	return summary;
}

/* A read falls back to log_dir, which would make a folder that looks whole. */
static bool has_source(const struct archive *archive, bool wants_local)
{
	return !archive->doubt || !archive->is_local || wants_local ||
	       fail("%s; give --local for this node's records alone", archive->doubt);
}

static bool write_evidence(struct assembly *work, struct archive *archive, struct folder *folder)
{
	bool is_local = archive->is_local;
	json_t *summary;

	if (!archive_describe(archive) || !has_source(archive, is_local) || !reconcile(archive, &work->reconciliation))
		return false;
	for (int i = 0; i < SHEET_COUNT; i++)
		sheet_begin(&work->sheets[i], folder);
	work->records = folder_add(folder, "records.jsonl");
	chain_check_begin(&work->chains);
	work->chains.pruned = archive->pruned;
	if (!archive_scan(archive, add_record, add_tally, work) || !has_source(archive, is_local))
		return false;
	reconciled_rest(&work->reconciliation, add_job, work);
	for (int i = 0; i < SHEET_COUNT; i++)
		sheet_end(&work->sheets[i]);
	summary = summarise(work, archive);
	json_dumpf(work->texts, folder_add(folder, "profiles.json"), JSON_INDENT(2) | JSON_ENSURE_ASCII);
	json_dumpf(summary, folder_add(folder, "evidence.json"), JSON_INDENT(2) | JSON_ENSURE_ASCII);
	write_index(folder_add(folder, "index.html"), summary, work->sheets, work->profiles);
	return true;
}

int command_evidence(const char *about, int count, char **arguments)
{
	struct archive archive = {.query = {.by_start = true, .with_progress = true}};
	struct assembly work = {
		pool_current(),
		{&archive, .pool = pool_current()},
		.sheets =
			{[SHEET_GAPS] = {"gaps", "Gaps", .columns = "job user account started problem"},
			 [SHEET_JOBS] =
				 {"jobs", "Jobs",
				  .columns =
					  "job user account started nodes policy exempt_from denied audited undetailed records"},
			 [SHEET_POLICIES] = {"policies", "Policies",
					     .columns = "job time nodes name mode reason sha256 values"},
			 [SHEET_CHANGES] = {"changes", "Changes", .columns = "time job user change by nodes reason"},
			 [SHEET_DENIALS] = {"denials", "Denials", .columns = EVENT_COLUMNS},
			 [SHEET_ACCESSES] = {"accesses", "Accesses", .columns = EVENT_COLUMNS}},
		.totals = json_pack("{si si si}", "denied", 0, "audited", 0, "missing", 0),
		.texts = json_object()};
	const char *path = NULL;
	const struct option_spec options[] = {
		{"output", 'o', "DIR", "The folder to make", .value = &path}, FILTER_OPTIONS(archive), {0}};
	strings operands = parse_options(&(struct usage){"krsi evidence", "[JOB...]", about, 0, UNLIMITED}, options,
					 count, arguments);
	json_int_t jobs, gaps;
	struct folder folder;

	if (!(path || fail("name the folder to make, with -o DIR")) || !archive_prepare(&archive, operands) ||
	    !folder_open(&folder, path) || !folder_close(&folder, write_evidence(&work, &archive, &folder)))
		return give_up();
	jobs = work.sheets[SHEET_JOBS].count, gaps = work.sheets[SHEET_GAPS].count;
	printf("%lld job%s, with %lld gap%s. Open %s/index.html\n", jobs, plural(jobs), gaps, plural(gaps),
	       printable(path));
	return jobs ? EXIT_YES : archive_found_nothing(&archive);
}
