/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "cli/accesses.h"
#include "cli/archive.h"
#include "cli/cli.h"
#include "cli/rows.h"
#include "records/chain.h"
#include "records/event.h"
#include "records/journal.h"
#include "records/rules.h"
#include "util/clock.h"

#define FOLLOW_INTERVAL (SECOND / 2)

struct printing {
	bool as_json, found, job_ended;
};

static const char *describe(const json_t *record)
{
	if (is_type(record, "event"))
		return format("%s %lld x %s (rule %s of %s%s)",
			      join(words(verdicts[verdict_of(record)].name, "-"), " "), get_number(record, "count"),
			      event_phrase(record), get_text_or(record, "rule", "?"),
			      get_text_or(record, "profile", "?"), get_flag(record, "alert") ? ", an alert" : "");
	if (is_type(record, "start"))
		return *profile_names(json_object_get(record, "profiles"))
			       ? format("start under %s", profile_names(json_object_get(record, "profiles")))
		       : json_object_get(record, "exempted")
			       ? format("start, exempt from %s", profile_names(json_object_get(record, "exempted")))
			       : "start of its records, while it was running";
	if (is_type(record, "change"))
		return change_phrase(record);
	if (is_type(record, "summary"))
		return format(
			"summary: %lld denied%s, %lld audited, %lld without details", get_number(record, "denied"),
			get_number(record, "routine") ? format(" (%lld routine)", get_number(record, "routine")) : "",
			get_number(record, "audited"), get_number(record, "undetailed"));
	if (is_type(record, "details"))
		return format("end of its %lld detailed events", get_number(record, "count"));
	return format("%s: %s", get_text(record, "type"), get_text_or(record, "reason", ""));
}

static bool print_record(const json_t *record, void *context)
{
	struct printing *printing = context;
	SCOPED_POOL;

	printing->found = true;
	printing->job_ended = (is_type(record, "summary") && !get_number(record, "details")) ||
			      is_type(record, "details") || is_type(record, "refused");
	if (printing->as_json)
		puts(json_line(record));
	else
		puts(printable(format("%s %s job %lld %s: %s", get_text_or(record, "time", "?"),
				      get_text_or(record, "node", "?"), get_number(record, "job"),
				      get_text_or(record, "user", "-"), describe(record))));
	return !ferror(stdout) || fail("can't write the output: %m");
}

static int follow(const struct archive *archive, struct printing *printing)
{
	log_positions *positions = json_object();

	while (query_log_dir(archive->node.site.log_dir, &archive->query, positions, print_record, printing) &&
	       fflush(stdout) == 0) {
		if (archive->query.jobs.count == 1 && printing->job_ended)
			return EXIT_YES;
		pause_for(FOLLOW_INTERVAL);
	}
	return give_up();
}

static bool check_record(const json_t *record, void *check)
{
	chain_check_add(check, record);
	return true;
}

static int verify(struct archive *archive, bool as_json)
{
	struct chain_check check;
	size_t problems;

	archive->query.by_start = archive->query.with_progress = true;
	if (!archive_describe(archive))
		return give_up();
	chain_check_begin(&check);
	check.pruned = archive->pruned;
	if (!archive_read(archive, check_record, &check))
		return give_up();
	chain_check_end(&check);
	if (!check.runs)
		return archive_found_nothing(archive);
	problems = json_array_size(check.problems);
	if (as_json) {
		print_json(json_pack("{sI sI sI so}", "records", check.records, "runs", check.runs, "unchained",
				     check.unchained, "problems", check.problems));
		return problems ? EXIT_NO : EXIT_YES;
	}
	if (problems)
		print_table(check.problems, "job user node started problem");
	printf("%lld record%s of %lld run%s: %zu problem%s.\n", check.records, plural(check.records), check.runs,
	       plural(check.runs), problems, plural((long long)problems));
	if (check.unchained)
		printf("%lld of them have no hash, as from a release before chains, and a change to those would not show.\n",
		       check.unchained);
	return problems ? EXIT_NO : EXIT_YES;
}

int command_log(const char *about, int count, char **arguments)
{
	struct archive archive = {0};
	struct printing printing = {0};
	bool follows = false, verifies = false;
	const struct option_spec options[] = {
		FILTER_OPTIONS(archive),
		{"rule", 0, "ID", "Only the events of this rule", .value = &archive.query.rule},
		PATH_OPTION(archive),
		{"verify", 0, NULL, "Check each run's chain of hashes, in place of printing", .flag = &verifies},
		{"follow", 'f', NULL, "Keep printing this node's records as they are written", .flag = &follows},
		{"json", 0, NULL, "Print the records themselves, as JSON Lines", .flag = &printing.as_json},
		{0},
	};
	strings operands =
		parse_options(&(struct usage){"krsi log", "[JOB...]", about, 0, UNLIMITED}, options, count, arguments);

	if ((verifies && (follows || archive.path || archive.query.rule) &&
	     !fail("--verify needs all of a job's records, so it takes no --follow, --path or --rule")) ||
	    !archive_prepare(&archive, operands))
		return give_up();
	if (follows && !archive.jobs.count && !archive.query.since)
		archive.query.since = time_text(wall_time());
	if (follows)
		return follow(&archive, &printing);
	if (archive_lacks_totals(&archive))
		archive_await_epilogs(&archive);
	if (verifies)
		return verify(&archive, printing.as_json);
	if (!archive_read(&archive, print_record, &printing))
		return give_up();
	if (archive.path && fflush(stdout) == 0)
		warn_of_missing_names(&archive);
	return printing.found ? EXIT_YES : archive_found_nothing(&archive);
}
