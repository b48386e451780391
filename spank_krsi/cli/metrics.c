/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "cli/cli.h"
#include "cli/snapshot.h"
#include "state.h"

struct metrics {
	json_t *samples;
	bool as_json;
	const char *name;
};

static void begin(struct metrics *metrics, const char *name, const char *help)
{
	metrics->name = format("krsi_%s", name);
	if (!metrics->as_json)
		printf("# HELP %s %s\n# TYPE %s %s\n", metrics->name, help, metrics->name,
		       has_suffix(name, "_total") ? "counter" : "gauge");
}

/* Every label is one of our own words, so none needs escaping. */
static void sample(const struct metrics *metrics, const char *label, const char *value, json_int_t number)
{
	if (label)
		set_number(get_or_add(metrics->samples, metrics->name), value, number);
	else
		set_number(metrics->samples, metrics->name, number);
	if (!metrics->as_json)
		printf("%s%s %lld\n", metrics->name, label ? format("{%s=\"%s\"}", label, value) : "", number);
}

static void single(struct metrics *metrics, const char *name, const char *help, json_int_t number)
{
	begin(metrics, name, help);
	sample(metrics, NULL, NULL, number);
}

/* Adds up a field, or with a text counts the rows that have it. */
static json_int_t sum(const json_t *rows, const char *key, const char *text)
{
	json_int_t total = 0;
	json_t *row;
	size_t index;

	json_array_foreach(rows, index, row)
		total += text ? same(get_text(row, key), text) : get_number(row, key) + get_flag(row, key);
	return total;
}

static void by_operation(struct metrics *metrics, const char *name, const char *help, const json_t *counts)
{
	begin(metrics, name, help);
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		sample(metrics, "op", operations[op].name, get_number(counts, operations[op].name));
}

static void measure(struct metrics *metrics, const json_t *snapshot)
{
	const json_t *builds = json_object_get(snapshot, "builds"), *rows = json_object_get(snapshot, "jobs"),
		     *totals = json_object_get(snapshot, "totals");
	strings states = words("confined refused lingering", " ");

	single(metrics, "lsm_active", "Whether bpf is an active LSM.", get_flag(snapshot, "lsm_active"));
	single(metrics, "builds_loaded", "Builds in the kernel; 0 when no job is confined, 2 after an upgrade.",
	       (json_int_t)json_array_size(builds));
	single(metrics, "builds_enforcing", "Loaded builds that have just denied a real operation.",
	       sum(builds, "enforcing", NULL));
	single(metrics, "programs_attached", "BPF programs that are attached.", sum(builds, "programs", NULL));
	single(metrics, "missed_runs_total", "Times that the kernel skipped a loaded program.",
	       sum(builds, "missed_runs", NULL));
	single(metrics, "logger_running", "Whether krsid is running.", get_number(snapshot, "logger_pid") != 0);
	begin(metrics, "jobs", "Jobs with a policy on this node.");
	FOR_EACH(state, states)
		sample(metrics, "state", *state, sum(rows, "state", *state));
	by_operation(metrics, "denials_total", "Operations denied since boot.", json_object_get(totals, "deny"));
	by_operation(metrics, "audits_total", "Operations audited since boot.", json_object_get(totals, "audit"));
	single(metrics, "undetailed_total", "Operations counted without an event since boot.",
	       get_number(totals, "undetailed"));
	single(metrics, "spool_files", "Reports waiting for the accounting service.", get_number(snapshot, "spooled"));
	single(metrics, "unlogged_jobs", "Jobs whose records are waiting for log_dir.",
	       get_number(snapshot, "unlogged"));
	begin(metrics, "map_entries", "Entries in the kernel's maps.");
	sample(metrics, "map", "bindings", sum(builds, "bindings", NULL));
	sample(metrics, "map", "tasks", sum(builds, "tasks", NULL));
	sample(metrics, "map", "events", sum(rows, "events", NULL));
	begin(metrics, "map_capacity", "The most entries that those maps can hold.");
	sample(metrics, "map", "bindings", KRSI_MAX_BINDINGS);
	sample(metrics, "map", "tasks", KRSI_MAX_TASKS);
	sample(metrics, "map", "events", KRSI_MAX_EVENTS * sum(builds, "bindings", NULL));
}

int command_metrics(const char *about, int count, char **arguments)
{
	struct metrics metrics = {.samples = json_object()};
	const struct option_spec options[] = {JSON_OPTION(metrics.as_json), {0}};
	const json_t *snapshot;

	parse_options(&(struct usage){"krsi metrics", "", about, 0, 0}, options, count, arguments);
	if (!need_root("metrics") || !(snapshot = node_snapshot()))
		return give_up();
	measure(&metrics, snapshot);
	if (metrics.as_json)
		print_json(metrics.samples);
	return EXIT_YES;
}
