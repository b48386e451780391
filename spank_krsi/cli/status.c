/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "cli/cli.h"
#include "cli/rows.h"
#include "cli/snapshot.h"
#include "enforce/unload.h"
#include "job/deliver.h"
#include "job/leave.h"
#include "records/event.h"

static void print_status(const json_t *snapshot)
{
	const json_t *builds = json_object_get(snapshot, "builds"), *confined = json_object_get(snapshot, "jobs");
	json_t *build, *job, *change;
	size_t index, inner;

	if (!get_flag(snapshot, "lsm_active"))
		puts("Kernel:  bpf is not an active LSM; run krsi doctor");
	else if (!json_array_size(builds))
		puts("Kernel:  nothing loaded");
	json_array_foreach(builds, index, build)
		printf("Kernel:  build %s%s, %s, %lld programs, %lld confined tasks\n", get_text(build, "build"),
		       get_flag(build, "current") ? "" : " (old)",
		       get_flag(build, "enforcing") ? "enforcing" : "NOT ENFORCING", get_number(build, "programs"),
		       get_number(build, "tasks"));
	printf("Logger:  %s\n", get_number(snapshot, "logger_pid")
					? format("krsid, pid %lld", get_number(snapshot, "logger_pid"))
					: "none; the epilog writes the records");
	if (get_number(snapshot, "spooled"))
		printf("Waiting: %lld for the accounting service\n", get_number(snapshot, "spooled"));
	if (get_number(snapshot, "unlogged"))
		printf("Waiting: %lld for log_dir, which can't be written\n", get_number(snapshot, "unlogged"));
	if (get_number(snapshot, "unspooled"))
		printf("Waiting: %lld for the spool, which is full or can't be written\n",
		       get_number(snapshot, "unspooled"));
	if (get_number(snapshot, "spool_damaged"))
		printf("Damaged: %lld set aside in the spool; see krsi doctor\n",
		       get_number(snapshot, "spool_damaged"));
	if (get_number(snapshot, "alerts_waiting"))
		printf("Waiting: %lld for alert_command\n", get_number(snapshot, "alerts_waiting"));
	putchar('\n');
	if (json_array_size(confined))
		print_table(confined, "job kind user policy state denied audited started");
	else
		puts("No job is confined.");
	json_array_foreach(confined, index, job)
		json_array_foreach(json_object_get(job, "changes"), inner, change)
			printf("%s job %lld: %s\n", get_text(change, "time"), get_number(job, "job"),
			       change_phrase(change));
}

static bool sweep_node(void)
{
	struct node node;

	if (!job_leave(NULL))
		return false;
	if (node_configure_from_file(&node))
		deliver_waiting(node.site.log_dir, node.site.accounting);
	return hooks_unload(KEEP_NOTHING);
}

int command_status(const char *about, int count, char **arguments)
{
	bool as_json = false, sweep = false;
	const struct option_spec options[] = {
		{"sweep", 0, NULL, "First clear away ended jobs, and unload what no job needs", .flag = &sweep},
		JSON_OPTION(as_json),
		{0}};
	const json_t *snapshot;

	parse_options(&(struct usage){"krsi status", "", about, 0, 0}, options, count, arguments);
	if (!need_root("status") || (sweep && !sweep_node()) || !(snapshot = node_snapshot()))
		return give_up();
	(as_json ? print_json : print_status)(snapshot);
	return EXIT_YES;
}
