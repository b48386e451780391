/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report.h"

#include <stdio.h>
#include <sys/param.h>

#include "cli/accesses.h"
#include "cli/archive.h"
#include "cli/cli.h"
#include "cli/reconcile.h"
#include "cli/rows.h"
#include "records/journal.h"
#include "records/rules.h"
#include "util/clock.h"

#define JOB_COLUMNS " jobs clean incomplete refused denied audited"

const struct section sections[SECTION_COUNT] = {
	[BY_USER] = {"user", "By user", "user" JOB_COLUMNS, "user", "denied"},
	[BY_ACCOUNT] = {"account", "By account", "account" JOB_COLUMNS, "account", "denied"},
	[BY_PROFILE] = {"profile", "By profile", "profile" JOB_COLUMNS, "profile", "denied"},
	[BY_RULE] = {"rule", "By rule", "rule profile op jobs denied audited", "rule profile op", "jobs"},
	[WOULD_DENY] = {"would_deny", "What audit mode would have denied",
			"rule profile op jobs count routine example_job", "rule profile op", "jobs"},
	[GAPS] = {"gaps", "Jobs with gaps in their records", "job user account started policy problem", NULL, NULL},
	[CHANGES] = {"changes", "Changes to running jobs", "time job user change by nodes reason", NULL, NULL},
	[ACCESSES] = {"accesses", "What was done to that path",
		      "job user account op verdict files count first last example", NULL, NULL},
};

struct totals {
	struct pool *pool;
	const struct archive *archive;
	json_t *overall, *tables[SECTION_COUNT];
	struct reconciliation reconciliation;
};

/* The row's text is copied to the long-lived pool once; after that only its numbers change. */
static json_t *row_for(const struct totals *totals, int section, const json_t *labels)
{
	const char *key = json_line(labels);
	USING_POOL(totals->pool);

	if (!json_object_get(totals->tables[section], key))
		json_object_set_new(totals->tables[section], key, json_deep_copy(labels));
	return json_object_get(totals->tables[section], key);
}

static void count_job(const struct totals *totals, json_t *row, const struct tally *tally, json_int_t denied,
		      json_int_t audited)
{
	bool has_problem = problem_of(tally);
	USING_POOL(totals->pool);

	add_number(row, "jobs", tally->jobs);
	add_number(row, "clean", !denied && !audited && !has_problem && !tally->refusals.count ? tally->jobs : 0);
	add_number(row, "incomplete", has_problem ? tally->jobs : 0);
	add_number(row, "refused", tally->refusals.count ? tally->jobs : 0);
	add_number(row, "denied", denied);
	add_number(row, "audited", audited);
}

/* Nobody means to enforce `learn`. */
static bool is_learnt(const json_t *rule)
{
	const char *id = get_text_or(rule, "rule", "");

	return same(get_text(rule, "profile"), "learn") && after_prefix(id, "learn");
}

static void count_rule(const struct totals *totals, const struct tally *tally, const json_t *rule)
{
	json_t *labels = json_pack("{ss ss ss}", "rule", get_text_or(rule, "rule", ""), "profile",
				   get_text_or(rule, "profile", ""), "op", get_text_or(rule, "op", ""));
	json_t *row = row_for(totals, BY_RULE, labels),
	       *ranked = verdict_of(rule) == KRSI_WOULD_DENY && !is_learnt(rule) ? row_for(totals, WOULD_DENY, labels)
										 : NULL;
	json_int_t count = get_number(rule, "count"), denied = verdict_of(rule) == KRSI_DENY ? count : 0;
	USING_POOL(totals->pool);

	add_number(row, "jobs", tally->jobs);
	add_number(row, "denied", denied);
	add_number(row, "audited", count - denied);
	if (ranked) {
		add_number(ranked, "jobs", tally->jobs);
		add_number(ranked, "count", count);
		add_number(ranked, "routine", routine_part(rule));
		set_number(ranked, "example_job",
			   MAX(get_number(ranked, "example_job"), get_number(tally->about, "job")));
	}
}

static void count_profile(const struct totals *totals, const struct tally *tally, const char *name)
{
	json_int_t denied = 0, audited = 0;
	json_t *rule;
	size_t index;

	json_array_foreach(tally->rules, index, rule)
		if (same(get_text(rule, "profile"), name))
			*(verdict_of(rule) == KRSI_DENY ? &denied : &audited) += get_number(rule, "count");
	count_job(totals, row_for(totals, BY_PROFILE, json_pack("{ss}", "profile", name)), tally, denied, audited);
}

static void count_tally(const struct tally *tally, void *context)
{
	const struct totals *totals = context;
	const char *user = get_text_or(tally->about, "user", format("%lld", get_number(tally->about, "uid")));
	const char *account = get_text_or(tally->about, "account", "(none)");
	const json_t *profiles = json_object_get(tally->about, "profiles");
	json_t *item;
	size_t index;

	count_job(totals, totals->overall, tally, tally->denied, tally->audited);
	count_job(totals, row_for(totals, BY_USER, json_pack("{ss}", "user", user)), tally, tally->denied,
		  tally->audited);
	count_job(totals, row_for(totals, BY_ACCOUNT, json_pack("{ss}", "account", account)), tally, tally->denied,
		  tally->audited);
	json_array_foreach(profiles, index, item)
		count_profile(totals, tally, get_text_or(item, "name", "?"));
	json_array_foreach(tally->rules, index, item)
		count_rule(totals, tally, item);
	json_array_foreach(tally->changes, index, item) {
		json_t *row = json_copy(item);

		set_number(row, "job", get_number(tally->about, "job"));
		set_text(row, "user", user);
		set_number(row, "nodes", (json_int_t)json_array_size(json_object_get(item, "nodes")));
		row_for(totals, CHANGES, row);
	}
	if (problem_of(tally))
		row_for(totals, GAPS,
			json_pack("{sI ss ss ss ss ss}", "job", get_number(tally->about, "job"), "user", user,
				  "account", account, "started", get_text_or(tally->about, "started", ""), "policy",
				  profile_names(profiles), "problem", problem_of(tally)));
}

static void add_tally(const struct tally *tally, void *context)
{
	const struct totals *totals = context;
	struct tally whole = reconciled(&totals->reconciliation, tally, totals->archive->pruned);

	count_tally(&whole, context);
}

/* Jobs come in another order from the service's sums than from records. */
static int by_labels(const json_t *a, const json_t *b)
{
	strings keys = STRINGS("time", "user", "account", "rule", "profile", "op");
	int order = (get_number(a, "job") > get_number(b, "job")) - (get_number(a, "job") < get_number(b, "job"));

	FOR_EACH(key, keys)
		order = order ?: strcmp(get_text_or(a, *key, ""), get_text_or(b, *key, ""));
	return order;
}

static int compare_on(const json_t *a, const json_t *b, const char *first, const char *second, const char *third)
{
	const char *keys[] = {first, second, third};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (get_number(a, keys[i]) != get_number(b, keys[i]))
			return get_number(a, keys[i]) < get_number(b, keys[i]) ? 1 : -1;
	return by_labels(a, b);
}

static int by_denials(const json_t *a, const json_t *b)
{
	return compare_on(a, b, "denied", "audited", "jobs");
}

static int by_jobs(const json_t *a, const json_t *b)
{
	return compare_on(a, b, "jobs", "count", "denied");
}

/* With a path, the report is of the jobs that did something to it. */
static bool add_jobs(struct archive *archive, struct totals *totals, json_t *report)
{
	struct archive rest = *archive;
	job_ids ids = {0};
	json_t *rows;

	rest.query.sums_jobs = !totals->reconciliation.upsets_sums;
	if (!archive->path)
		return archive_tally(&rest, add_tally, totals);
	if (!(rows = list_accesses(archive, &ids)))
		return false;
	json_object_set_new(report, sections[ACCESSES].key, rows);
	set_text(report, "doubt", warn_of_missing_names(archive));
	rest.query.paths = (strings){0};
	rest.query.since = rest.query.until = NULL;
	return archive_tally_jobs(&rest, ids, add_tally, totals);
}

static json_t *make_report(struct archive *archive, bool asks_sacct)
{
	struct totals totals = {.pool = pool_current(), .archive = archive, .overall = json_object()};
	json_t *report = json_pack("{ss}", "generated", time_text(wall_time()));
	strings keys = words(JOB_COLUMNS, " ");

	FOR_EACH(key, keys)
		set_number(totals.overall, *key, 0);
	for (int section = 0; section < ACCESSES; section++)
		totals.tables[section] = json_object();
	if (!archive_describe(archive) || (asks_sacct && !reconcile(archive, &totals.reconciliation)) ||
	    !add_jobs(archive, &totals, report))
		return NULL;
	reconciled_rest(&totals.reconciliation, count_tally, &totals);
	archive_label(archive, report);
	json_object_set(report, "sacct", totals.reconciliation.outcome);
	json_object_set_new(report, "totals", totals.overall);
	for (int section = 0; section < ACCESSES; section++)
		json_object_set_new(report, sections[section].key,
				    sorted_values(totals.tables[section], section < BY_RULE ? by_denials : by_jobs));
	return report;
}

static void print_text_report(const json_t *report, int chosen)
{
	const json_t *totals = json_object_get(report, "totals");

	printf("%lld job%s: %lld clean, %lld incomplete, %lld refused. Operations: %lld denied, %lld audited.\n",
	       get_number(totals, "jobs"), plural(get_number(totals, "jobs")), get_number(totals, "clean"),
	       get_number(totals, "incomplete"), get_number(totals, "refused"), get_number(totals, "denied"),
	       get_number(totals, "audited"));
	if (get_flag(json_object_get(report, "sacct"), "asked"))
		puts(reconciliation_phrase(json_object_get(report, "sacct")));
	for (int section = 0; section < SECTION_COUNT; section++) {
		const json_t *rows = json_object_get(report, sections[section].key);

		if (json_array_size(rows) && (section == chosen || (chosen < WOULD_DENY && section >= WOULD_DENY))) {
			printf("\n%s\n", sections[section].title);
			print_table(rows, sections[section].columns);
		}
	}
}

static int find_section(const char *by)
{
	strings keys = {0};

	for (int section = 0; section < WOULD_DENY; section++) {
		if (same(lower_case(by), sections[section].key))
			return section;
		APPEND(keys, sections[section].key);
	}
	set_error("can't add up by '%s'%s", by, suggestion(by, keys));
	return -1;
}

int command_report(const char *about, int count, char **arguments)
{
	struct archive archive = {.query = {.by_start = true, .no_events = true, .with_progress = true}};
	bool as_json = false, as_csv = false, as_html = false, would_deny = false, gaps = false, changes = false;
	const char *by = NULL;
	const struct option_spec options[] = {
		{"by", 0, "WHAT", "Totals by user (default), account, profile or rule", .value = &by},
		{"would-deny", 0, NULL, "Only what audit mode would have denied", .flag = &would_deny},
		{"gaps", 0, NULL, "Only the jobs whose records are incomplete, or that sacct has and we don't",
		 .flag = &gaps},
		{"changes", 0, NULL, "Only quarantines and refreshes", .flag = &changes},
		FILTER_OPTIONS(archive),
		PATH_OPTION(archive),
		{"csv", 0, NULL, "Print the chosen table as CSV", .flag = &as_csv},
		{"html", 0, NULL, "Print every table as one page, with charts", .flag = &as_html},
		JSON_OPTION(as_json),
		{0},
	};
	strings operands = parse_options(&(struct usage){"krsi report", "[JOB...]", about, 0, UNLIMITED}, options,
					 count, arguments);
	int section = gaps		    ? GAPS
		      : changes		    ? CHANGES
		      : would_deny	    ? WOULD_DENY
		      : archive.path && !by ? ACCESSES
					    : find_section(by ?: "user");
	const json_t *report;

	if (section < 0 || !(as_json + as_csv + as_html < 2 || fail("give only one of --csv, --html and --json")) ||
	    !archive_prepare(&archive, operands) || !(report = make_report(&archive, gaps || as_html)))
		return give_up();
	if (as_json)
		print_json(report);
	else if (as_html)
		print_html_report(report);
	else if (as_csv)
		print_csv(json_object_get(report, sections[section].key), sections[section].columns);
	else
		print_text_report(report, section);
	return EXIT_YES;
}
