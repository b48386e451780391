/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "accounting/client.h"
#include "accounting/message.h"
#include "accounting/spool.h"
#include "cli/cli.h"
#include "cli/snapshot.h"
#include "job/health.h"
#include "records/limits.h"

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

/* Every label is one of our own words or a rule's id, so none needs escaping. */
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

static void measure_waiting(struct metrics *metrics, const json_t *snapshot)
{
	single(metrics, "spool_files", "Reports waiting for the accounting service.", get_number(snapshot, "spooled"));
	single(metrics, "spool_bytes", "The room that they take.", get_number(snapshot, "spool_bytes"));
	single(metrics, "spool_capacity_bytes", "The most that they may take.", (json_int_t)spool.capacity);
	single(metrics, "spool_damaged_files", "Files that were set aside in the spool.",
	       get_number(snapshot, "spool_damaged"));
	single(metrics, "unspooled_jobs", "Jobs whose records are waiting for room in the spool.",
	       get_number(snapshot, "unspooled"));
	single(metrics, "unlogged_jobs", "Jobs whose records are waiting for log_dir.",
	       get_number(snapshot, "unlogged"));
	single(metrics, "lost_reports_total", "Times since boot that a job's records found no room to wait.",
	       get_number(json_object_get(snapshot, "totals"), "lost_reports"));
	single(metrics, "run_free_bytes", "The room for job records in /run.", get_number(snapshot, "run_free_bytes"));
}

static void measure_alerts(struct metrics *metrics, const json_t *snapshot)
{
	strings results = words("ok failed timed_out", " ");
	const char *rule;
	json_t *count;

	begin(metrics, "alerts_total", "Operations that a rule with alert has denied or audited since boot.");
	json_object_foreach(json_object_get(json_object_get(snapshot, "totals"), "alerts"), rule, count)
		sample(metrics, "rule", rule, json_integer_value(count));
	single(metrics, "alerts_waiting", "Events waiting for alert_command.", get_number(snapshot, "alerts_waiting"));
	begin(metrics, "alert_commands_total", "Runs of alert_command since boot.");
	FOR_EACH(result, results)
		sample(metrics, "result", *result, get_number(json_object_get(snapshot, "alert_commands"), *result));
}

static void measure_profiles(struct metrics *metrics)
{
	struct node node;
	bool is_configured = node_configure_from_file(&node);
	struct health health = is_configured ? node_health(&node, false, false) : (struct health){0};

	single(metrics, "line_is_good", "Whether the plugstack line and its includes parse.",
	       is_configured && !node.complaint);
	begin(metrics, "required_profiles", "Required and default profiles, by what a job would get now.");
	sample(metrics, "state", "good", (json_int_t)health.good);
	sample(metrics, "state", "fallback", (json_int_t)health.fallbacks.count);
	sample(metrics, "state", "refusal", (json_int_t)health.refusals.count);
	sample(metrics, "state", "gap", (json_int_t)health.gaps.count);
}

static void measure_maps(struct metrics *metrics, const json_t *builds, const json_t *rows)
{
	json_int_t bindings = sum(builds, "bindings", NULL);

	begin(metrics, "map_entries", "Entries in the kernel's maps.");
	sample(metrics, "map", "bindings", bindings);
	sample(metrics, "map", "events", sum(rows, "events", NULL));
	sample(metrics, "map", "caller_events", sum(builds, "caller_events", NULL));
	sample(metrics, "map", "manifests", sum(builds, "manifests", NULL));
	for (int table = 0; table < KRSI_SHARED_TABLES; table++)
		sample(metrics, "map", shared_table_names[table], sum(builds, shared_table_names[table], NULL));
	begin(metrics, "map_capacity", "The most entries that those maps can hold.");
	sample(metrics, "map", "bindings", KRSI_MAX_BINDINGS);
	sample(metrics, "map", "events", (KRSI_MAX_EVENTS + KRSI_MAX_USER_EVENTS) * bindings);
	sample(metrics, "map", "caller_events", bindings * 2 * KRSI_MAX_CALLER_EVENTS);
	sample(metrics, "map", "manifests", KRSI_MAX_MANIFESTS);
	sample(metrics, "map", "tasks", KRSI_MAX_TASKS);
	sample(metrics, "map", "file_owners", KRSI_FILE_OWNERS_SHARE * bindings);
	sample(metrics, "map", "ipc_makers", KRSI_IPC_MAKERS_SHARE * bindings);
	sample(metrics, "map", "object_makers", KRSI_OBJECT_MAKERS_SHARE * bindings);
	begin(metrics, "limit_hits_total",
	      "Times that a job went past its share of a map, since the programs were loaded.");
	for (int table = 0; table < KRSI_SHARED_TABLES; table++)
		sample(metrics, "map", shared_table_names[table],
		       sum(builds, format("%s_limit_hits", shared_table_names[table]), NULL));
	single(metrics, "lost_senders_total",
	       "Packets dropped on loopback with their sender forgotten, since the programs were loaded.",
	       sum(builds, "lost_senders", NULL));
	single(metrics, "shared_map_bytes",
	       "The memory of the pinned maps, without events and digests. Before Linux 6.4, what they would take when full.",
	       sum(builds, "map_bytes", NULL));
}

static void measure(struct metrics *metrics, const json_t *snapshot)
{
	const json_t *builds = json_object_get(snapshot, "builds"), *rows = json_object_get(snapshot, "jobs"),
		     *totals = json_object_get(snapshot, "totals");
	strings states = words("confined quarantined refused lingering", " ");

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
	single(metrics, "refused_jobs_total", "Jobs refused since boot.", get_number(totals, "refused_jobs"));
	single(metrics, "jobs_with_gaps_total", "Jobs that have ended since boot with a gap in their records.",
	       get_number(totals, "jobs_with_gaps"));
	begin(metrics, "fallbacks_total", "Jobs since boot that got a last good copy.");
	sample(metrics, "of", "line", get_number(totals, "line_fallbacks"));
	sample(metrics, "of", "profile", get_number(totals, "profile_fallbacks"));
	single(metrics, "lock_timeouts_total",
	       "Waits since boot that ran out, for the node's lock or to load programs. A failed run of this command is one.",
	       get_number(snapshot, "lock_timeouts"));
	measure_profiles(metrics);
	measure_alerts(metrics, snapshot);
	measure_waiting(metrics, snapshot);
	measure_maps(metrics, builds, rows);
}

static bool measure_node(struct metrics *metrics)
{
	const json_t *snapshot = need_root("metrics") ? node_snapshot() : NULL;

	if (snapshot)
		measure(metrics, snapshot);
	return snapshot;
}

struct load {
	json_int_t queries, capacity, refused;
};

static bool read_load(const json_t *usage, void *load)
{
	*(struct load *)load = (struct load){get_number(usage, "queries"), get_number(usage, "capacity"),
					     get_number(usage, "refused")};
	return true;
}

static bool measure_service(struct metrics *metrics)
{
	struct load load = {0};
	struct node node;

	if (!configure_read_only(&node))
		return false;
	if (!node.site.accounting)
		return fail("%s", node.doubt ?: "--service needs accounting= on our line in plugstack.conf");
	munge_socket = slurm_conf_munge_socket(&node.conf);
	if (!service_ask_usage(node.site.accounting, read_load, &load))
		return fail_within("the accounting service at %s", node.site.accounting);
	single(metrics, "service_queries", "Queries that the accounting service is answering.", load.queries);
	single(metrics, "service_query_capacity", "The most that it answers at once.", load.capacity);
	single(metrics, "service_refused_queries_total", "Queries told to try again, since the service started.",
	       load.refused);
	return true;
}

int command_metrics(const char *about, int count, char **arguments)
{
	struct metrics metrics = {.samples = json_object()};
	bool is_for_service = false;
	const struct option_spec options[] = {
		{"service", 0, NULL, "The accounting service's, not this node's", .flag = &is_for_service},
		JSON_OPTION(metrics.as_json),
		{0},
	};

	parse_options(&(struct usage){"krsi metrics", "", about, 0, 0}, options, count, arguments);
	if (!(is_for_service ? measure_service(&metrics) : measure_node(&metrics)))
		return give_up();
	if (metrics.as_json)
		print_json(metrics.samples);
	return EXIT_YES;
}
