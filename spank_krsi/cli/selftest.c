/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/local.h"
#include "cli/rows.h"
#include "enforce/load.h"
#include "enforce/unload.h"
#include "job/leave.h"
#include "selftest/trial.h"
#include "util/files.h"

typedef LIST(struct scratch) scratches;

static const char *const status_names[] = {
	[PROBE_RIGHT] = "ok", [PROBE_WRONG] = "wrong", [PROBE_NOT_TRIED] = "untried"};

static void stop(int signal)
{
	selftest_stopping = signal;
}

static const char *title_of(const struct scratch *scratch)
{
	return scratch->folder ? printable(format("%s (%s)", scratch->folder, scratch->file_system))
			       : "This kernel, with files on a private tmpfs";
}

static size_t count_probes(const struct probe_group *group, const struct scratch *scratch)
{
	size_t count = 0;

	for (const struct probe *probe = group->probes; probe->route; probe++)
		count += probe_applies(group, probe, scratch);
	return count;
}

/* A terminal gets one line that changes, and a log a line for each operation. */
static void show_progress(const struct probe_group *group, size_t done, size_t total)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r\033[KTried %zu of %zu; now %s", done, total, operations[group->op].name);
	else if (group == probe_groups || group->op != group[-1].op)
		fprintf(stderr, "Tried %zu of %zu; now %s\n", done, total, operations[group->op].name);
}

static json_t *describe(const struct probe_result *result)
{
	json_t *row = json_pack("{ss ss ss}", "operation", operations[result->group->op].name, "route",
				result->probe->route, "status", status_names[result->status]);

	set_text(row, "without_rule", result->without_rule);
	set_text(row, "with_rule", result->with_rule);
	set_text(row, "beside_rule", result->beside_rule);
	set_text(row, "message", result->message);
	return row;
}

/* Returns the results by directory. A group is tried in them all before the next, so that its hooks load once. */
static probe_results *try_everything(const struct node *node, scratches directories, struct krsi_attachment kept)
{
	probe_results *results = allocate(directories.count * sizeof(*results));
	size_t done = 0, total = 0;

	FOR_EACH(scratch, directories)
		for (size_t i = 0; i < probe_group_count; i++)
			total += count_probes(&probe_groups[i], scratch);
	for (const struct probe_group *group = probe_groups; group < probe_groups + probe_group_count; group++) {
		FOR_EACH(scratch, directories) {
			if (selftest_stopping || !count_probes(group, scratch))
				continue;
			if (scratch == directories.items)
				show_progress(group, done, total);
			try_group(node, scratch, group, kept, &results[scratch - directories.items]);
			done += count_probes(group, scratch);
		}
	}
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	return results;
}

static void add_results(json_t *report, scratches directories, const probe_results *results)
{
	json_t *rows = json_array(), *counts = get_or_add(report, "counts");

	for (size_t i = 0; i < COUNT_OF(status_names); i++)
		set_number(counts, status_names[i], 0);
	FOR_EACH(scratch, directories) {
		json_t *row = json_object(), *probes = json_array();

		FOR_EACH(result, results[scratch - directories.items]) {
			json_array_append_new(probes, describe(result));
			add_number(counts, status_names[result->status], 1);
		}
		set_text(row, "directory", scratch->folder);
		set_text(row, "file_system", scratch->file_system);
		json_object_set_new(row, "probes", probes);
		json_array_append_new(rows, row);
	}
	json_object_set_new(report, "directories", rows);
}

static void print_report(const json_t *report, scratches directories)
{
	const json_t *counts = json_object_get(report, "counts");
	strings detached = get_strings(report, "detached_hooks"), wrong = {0};
	json_t *directory, *row;
	size_t index, line;

	json_array_foreach(json_object_get(report, "directories"), index, directory) {
		printf("%s:\n", title_of(&directories.items[index]));
		print_table(json_object_get(directory, "probes"),
			    "status operation route without_rule with_rule beside_rule");
		putchar('\n');
		json_array_foreach(json_object_get(directory, "probes"), line, row)
			if (same(get_text(row, "status"), "wrong") || !get_text(row, "without_rule"))
				APPEND(wrong, format("%s: %s, %s, in %s: %s", get_text(row, "status"),
						     get_text(row, "operation"), get_text(row, "route"),
						     get_text_or(directory, "directory", "the private tmpfs"),
						     get_text(row, "message")));
	}
	FOR_EACH(hook, detached)
		APPEND(wrong,
		       format("wrong: our program on the %s hook was detached; krsi doctor attaches it again", *hook));
	FOR_EACH(text, wrong)
		printf("%s\n", printable(*text));
	printf("%sLinux %s, as %s: %lld right, %lld wrong, and %lld untried because they fail even without a rule.\n",
	       wrong.count ? "\n" : "", get_text(report, "kernel"), printable(get_text(report, "user")),
	       get_number(counts, "ok"), get_number(counts, "wrong"), get_number(counts, "untried"));
}

static bool make_directories(scratches *directories, const struct job_facts *user, strings folders)
{
	struct scratch scratch;

	if (!scratch_make_private(&scratch, user))
		return false;
	APPEND(*directories, scratch);
	FOR_EACH(folder, folders) {
		if (!scratch_make_in(&scratch, directories->items, *folder))
			return false;
		APPEND(*directories, scratch);
	}
	return true;
}

static bool remove_directories(scratches directories)
{
	bool removed = true;

	FOR_EACH(scratch, directories) {
		if (scratch->folder && !scratch_remove(scratch)) {
			removed = false;
			give_up();
		}
	}
	return removed;
}

/* Leaves the kernel as it was found. */
static bool test_kernel(const struct node *node, scratches directories, json_t *report)
{
	struct krsi_attachment kept = node->site.keep_loaded == SET_ON ? hooks_attachment() : KEEP_NOTHING;
	strings detached = hooks_detached(), later;

	add_results(report, directories, try_everything(node, directories, kept));
	later = hooks_detached();
	FOR_EACH(hook, later)
		add_once(&detached, *hook);
	set_strings(report, "detached_hooks", detached);
	if (!job_leave(NULL) || !hooks_unload(kept))
		return false;
	set_flag(report, "ok", !detached.count && !get_number(json_object_get(report, "counts"), "wrong"));
	return !selftest_stopping || fail("interrupted");
}

int command_selftest(const char *about, int count, char **arguments)
{
	const char *name = "nobody";
	bool as_json = false, tested, removed;
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Try the operations as this user (default: nobody)", .value = &name},
		JSON_OPTION(as_json),
		{0},
	};
	strings folders = parse_options(&(struct usage){"krsi selftest", "[DIR...]", about, 0, UNLIMITED}, options,
					count, arguments);
	const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
	json_t *report = json_object();
	struct job_facts user = {0};
	scratches directories = {0};
	struct utsname system;
	struct node node;

	signal(SIGCHLD, SIG_DFL);
	if (!need_root("selftest") || !set_confined_user(&user, name) || !configure_read_only(&node))
		return give_up();
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		sigaction(signals[i], &(struct sigaction){.sa_handler = stop, .sa_flags = SA_RESTART}, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	umask(077);
	uname(&system);
	set_text(report, "kernel", system.release);
	set_text(report, "user", user.user);

	if (!(tested = make_directories(&directories, &user, folders) && test_kernel(&node, directories, report)))
		give_up();
	removed = remove_directories(directories);
	if (!tested)
		return EXIT_ERROR;
	if (as_json)
		print_json(report);
	else
		print_report(report, directories);
	if (!get_flag(report, "ok"))
		return EXIT_NO;
	return removed ? EXIT_YES : EXIT_ERROR;
}
