/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <unistd.h>

#include "accounting/client.h"
#include "accounting/message.h"
#include "accounting/spool.h"
#include "cli/bypasses.h"
#include "cli/cli.h"
#include "cli/findings.h"
#include "enforce/cgroup.h"
#include "enforce/hooks.h"
#include "enforce/load.h"
#include "enforce/locks.h"
#include "enforce/probe.h"
#include "enforce/unload.h"
#include "job/health.h"
#include "plugin/protocol.h"
#include "records/logger.h"
#include "site/controller.h"
#include "site/plugstack.h"
#include "trust/keys.h"
#include "util/files.h"

#define SLURM_TIMEOUT (10LL * SECOND)
#define ROOM_FOR_A_JOB (64 << 10)
#define BUILT_FOR_MAJOR ((SLURM_VERSION_NUMBER >> 16) & 0xff)
#define BUILT_FOR_MINOR ((SLURM_VERSION_NUMBER >> 8) & 0xff)

static struct findings findings;
static struct health health;

static bool check_kernel(const struct node *node)
{
	KERNEL_BTF struct kernel_btf kernel;

	(void)node;
	return kernel_btf_open(&kernel);
}

static bool check_hooks(const struct node *node)
{
	KERNEL_BTF struct kernel_btf kernel;
	bool built = kernel_btf_open(&kernel);
	strings problems = {0};

	(void)node;
	for (const struct hook *hook = hooks; built && hook < hooks + hook_count; hook++)
		if (hook_use(hook, &kernel) == HOOK_UNUSABLE)
			add_once(&problems, format("%s", last_error()));
	return built && (!problems.count || fail("%s; jobs that need %s are refused, so install a newer spank_krsi",
						 join(problems, "; "), problems.count > 1 ? "these" : "it"));
}

static bool check_attached(const struct node *node)
{
	strings detached = hooks_detached();

	(void)node;
	return !detached.count ||
	       fail("something detached our programs from %s, so running jobs escape their rules there; krsi doctor attaches them again",
		    join(detached, ", "));
}

static bool check_core_hooks(const struct node *node)
{
	(void)node;
	return check_last_load();
}

static bool check_lsm_list(const struct node *node)
{
	(void)node;
	return check_lsm_active();
}

static bool check_cgroups(const struct node *node)
{
	(void)node;
	return check_cgroup_v2();
}

static bool check_slurm_settings(const struct node *node)
{
	const struct slurm_conf *conf = &node->conf;

	if (!conf->found)
		return fail("can't read %s; set SLURM_CONF", conf->path);
	if (!has_suffix(lower_case(slurm_conf_get(conf, "ProctrackType", "cgroup")), "cgroup"))
		return fail("%s: set ProctrackType=proctrack/cgroup", conf->path);
	if (slurm_conf_has(conf, "PrologFlags", "RunInJob"))
		return fail("%s: RunInJob skips our prolog; take it out of PrologFlags", conf->path);
	return slurm_conf_has(conf, "PrologFlags", "Contain") || slurm_conf_has(conf, "PrologFlags", "X11") ||
	       fail("%s: add Contain to PrologFlags, or a step could choose a node's policy", conf->path);
}

static bool check_slurm_release(const struct node *node)
{
	const char *output = run_slurm_command((const char *[]){"sinfo", "--version", NULL}, SLURM_TIMEOUT);
	const char *built_for = format("%02d.%02d", BUILT_FOR_MAJOR, BUILT_FOR_MINOR);

	(void)node;
	if (!output)
		return fail("can't ask Slurm for its release: %s", last_error());
	return strstr(output, format(" %s.", built_for)) ||
	       fail("the plugin was built for Slurm %s, but this is %.*s; rebuild it, or Slurm won't start", built_for,
		    (int)strcspn(output, "\n"), output);
}

static bool check_plugin(const struct node *node)
{
	const char *plugstack = slurm_conf_plugstack(&node->conf);
	strings directories = split(slurm_conf_get(&node->conf, "PluginDir", SLURM_DEFAULT_PLUGINDIR), ':');
	struct plugstack_line line;
	bool found = false;

	if (!plugstack_find(plugstack, &line))
		return false;
	if (!line.origin)
		return fail("no line loads spank_krsi.so; add 'required spank_krsi.so' to %s and restart slurmd",
			    plugstack);
	FOR_EACH(directory, directories)
		found |= exists(*line.plugin == '/' ? line.plugin : format("%s/%s", *directory, line.plugin));
	if (!found)
		return fail(
			"%s: Slurm won't find %s%s, and slurmd won't start; write " SLURM_PLUGINDIR "/spank_krsi.so",
			line.origin, line.plugin, *line.plugin == '/' ? "" : format(" in %s", join(directories, ":")));
	return (check_trusted(PROLOG_PROGRAM) && check_trusted(EPILOG_PROGRAM)) ||
	       fail("%s; or reinstall", last_error());
}

/* Slurm's commands find and load a plugin just as slurmd does. */
static bool check_plugin_loads(const struct node *node)
{
	const char *help = run_slurm_command((const char *[]){"sbatch", "--help", NULL}, SLURM_TIMEOUT);

	if (!help)
		return fail("sbatch --help failed, so slurmd may not start: %s", last_error());
	return strstr(help, "--krsi-policy") ||
	       fail("sbatch has no --krsi-policy, so Slurm doesn't load the plugin; check %s",
		    slurm_conf_plugstack(&node->conf));
}

static bool check_configuration(const struct node *node)
{
	(void)node;
	return !findings.errors.count ||
	       fail("%s%s", findings.errors.items[0], findings.errors.count > 1 ? " (krsi check has more)" : "");
}

static bool check_none(strings problems, const char *consequence)
{
	return !problems.count ||
	       fail("%s: %s%s", consequence, problems.items[0], problems.count > 1 ? " (krsi check has more)" : "");
}

static bool check_required(const struct node *node)
{
	(void)node;
	return check_none(health.refusals, "jobs would be refused");
}

static bool check_fallbacks(const struct node *node)
{
	(void)node;
	return check_none(health.fallbacks, "jobs get older rules") && check_none(health.gaps, "jobs are not audited");
}

static bool load_and_prove(krsi_needs needs, bool (*prove)(const struct pinned *))
{
	CLOSED int hold = hooks_hold();
	PINNED struct pinned pinned = {0};
	CLOSED int lock = hold >= 0 && hooks_load(&pinned, needs) ? node_lock() : -1;

	return lock >= 0 && prove(&pinned);
}

static bool try_in_kernel(const struct node *node, krsi_needs needs, bool (*prove)(const struct pinned *))
{
	struct krsi_attachment before = hooks_attachment();
	struct error error;
	bool is_proved;

	if (geteuid() != 0)
		return fail("only root can try this; run krsi doctor as root");
	is_proved = load_and_prove(needs, prove);
	error = save_error();
	hooks_unload(node->site.keep_loaded == SET_ON ? before : KEEP_NOTHING);
	return is_proved || fail_again(error);
}

static bool check_denial(const struct node *node)
{
	return try_in_kernel(node, ~KRSI_NEEDS_DIGESTS, prove_enforcement);
}

static bool check_hashing(const struct node *node)
{
	return try_in_kernel(node, KRSI_NEEDS_DIGESTS, prove_hashing);
}

static bool check_signatures(const struct node *node)
{
	(void)node;
	return check_ed25519();
}

static bool check_missed_runs(const struct node *node)
{
	PINNED struct pinned pinned;
	uint64_t missed = pinned_open(&pinned, this_build_id) ? pinned_usage(&pinned).missed_runs : 0;

	(void)node;
	return !missed ||
	       fail("the kernel skipped our programs %ju times, allowing those operations; install its newest update",
		    (uintmax_t)missed);
}

static bool check_order(const struct node *node)
{
	struct plugstack_line line;

	return !plugstack_find(slurm_conf_plugstack(&node->conf), &line) || check_plugin_order(&line);
}

static bool check_room(const struct node *node)
{
	long long room = room_in(exists(RUN_DIR) ? RUN_DIR : directory_of(RUN_DIR));

	(void)node;
	return room < 0 || room >= ROOM_FOR_A_JOB ||
	       fail(RUN_DIR " is on a full file system, so jobs that need a policy are refused; make room");
}

static bool check_backlog(const struct backlog *backlog, const char *destination)
{
	size_t waiting = backlog_usage(backlog).journals;

	return !waiting || fail("the records of %zu job%s wait in %s; make %s writable, with room", waiting,
				plural((long long)waiting), backlog->directory, destination);
}

static bool check_records(const struct node *node)
{
	return check_backlog(&unlogged, node->site.log_dir) && check_backlog(&unspooled, SPOOL_DIR) &&
	       (!spool_damage() || fail("damaged records were set aside in " SPOOL_DAMAGED
					" or lost+found beside it; look at them, and remove them"));
}

static bool ignore_record(const json_t *record, void *context)
{
	(void)record, (void)context;
	return true;
}

static bool check_service(const struct node *node)
{
	const char *address = node->site.accounting;
	CLOSED int service = address ? service_connect(address) : -1;
	struct query query = {0};

	if (!address)
		return true;
	if (service < 0)
		return fail("can't reach %s: %s; start krsi-acctd there", address, last_error());
	munge_socket = slurm_conf_munge_socket(&node->conf);
	APPEND(query.jobs, 0);
	return service_query(address, service, &query, ignore_record, NULL) ||
	       fail("%s doesn't answer a query: %s; it must be krsi-acctd, with munged running there and here", address,
		    last_error());
}

static bool check_alerts(const struct node *node)
{
	return !node->site.alert_command || logger_pid() ||
	       fail("only krsid runs alert_command, and it isn't running; run: systemctl enable --now krsid");
}

enum check_kind { QUICK, QUICK_ADVICE, FULL, IF_SIGNING, ADVICE };

static const struct check {
	const char *name, *passed;
	bool (*run)(const struct node *node);
	enum check_kind kind;
} checks[] = {
	{"kernel", "built with the BPF LSM and BTF", check_kernel, FULL},
	{"hooks", "each has the arguments that our programs expect", check_hooks, FULL},
	{"lsm", "bpf is an active LSM", check_lsm_list, QUICK},
	{"cgroups", "cgroup v2", check_cgroups, QUICK},
	{"slurm-settings", "proctrack/cgroup, and PrologFlags=Contain", check_slurm_settings, QUICK},
	{"slurm-release", "the one that the plugin was built for", check_slurm_release, FULL},
	{"plugin", "installed, and in plugstack.conf", check_plugin, QUICK},
	{"plugin-loads", "Slurm loads it", check_plugin_loads, FULL},
	{"configuration", "the plugstack line and the profiles are valid", check_configuration, FULL},
	{"required", "no required or default profile would refuse jobs", check_required, QUICK},
	{"fallbacks", "no last good copy is in use", check_fallbacks, QUICK_ADVICE},
	{"room", "/run has room for job records", check_room, QUICK},
	{"attached", "no program has been detached", check_attached, QUICK},
	{"denial", "every program loads, and the kernel denied a real operation", check_denial, FULL},
	{"last-load", "the kernel has refused no hook that every policy needs", check_core_hooks, QUICK},
	{"missed-runs", "the kernel has skipped no check", check_missed_runs, QUICK},
	{"hashing", "the kernel hashes files with SHA-256", check_hashing, IF_SIGNING},
	{"signatures", "OpenSSL has Ed25519", check_signatures, IF_SIGNING},
	{"plugin-order", "no plugin comes before ours", check_order, ADVICE},
	{"records", "none are damaged, or waiting for room", check_records, ADVICE},
	{"accounting", "the service answered a query, or is not configured", check_service, ADVICE},
	{"alerts", "krsid is running, or there is no alert_command", check_alerts, ADVICE},
	{"ssh", "sessions join their job", check_ssh_sessions, ADVICE},
	{"lingering", "no user lingers", check_lingering, ADVICE},
	{"accounts", "Slurm enforces associations", check_accounts, ADVICE},
	{"core-dumps", "they go to files", check_core_dumps, ADVICE},
	{"file-systems", "none lets users reach files by number", check_file_systems, ADVICE},
	{"private-tmp", "each job has its own /tmp and /dev/shm", check_private_tmp, ADVICE},
	{"projects", "none is open to every user", check_projects, ADVICE},
	{"login-shell", "job_submit.lua is in use", check_login_shell, ADVICE},
};

static json_t *run_check(const struct check *check, const struct node *node)
{
	bool passed = check->run(node), only_advice = check->kind == ADVICE || check->kind == QUICK_ADVICE ||
						      (check->kind == IF_SIGNING && !findings.wants_hashing);
	json_t *row = json_pack("{ss ss}", "check", check->name, "status",
				passed	      ? "ok"
				: only_advice ? "warn"
					      : "fail");

	set_text(row, "message", passed ? check->passed : last_error());
	return row;
}

/* Only what takes no time: it loads nothing, hashes nothing, and asks no daemon. */
static void configure_quickly(struct node *node, json_t *rows)
{
	const char *problem =
		node_configure_from_file(node) ? node->complaint ?: node->site.library.problem : last_error();

	if (!problem && node->site.mistakes.count)
		problem = node->site.mistakes.items[0];
	if (problem) {
		json_array_append_new(rows, json_pack("{ss ss}", "check", "configuration", "status", "fail"));
		set_text(json_array_get(rows, 0), "message", problem);
	}
}

int command_doctor(const char *about, int count, char **arguments)
{
	bool as_json = false, quick = false;
	const struct option_spec options[] = {
		{"quick", 'q', NULL, "Answer in one line, at once, for a node health check", .flag = &quick},
		JSON_OPTION(as_json),
		{0}};
	json_t *rows = json_array(), *row, *failure = NULL, *warning = NULL;
	struct node node = {0};
	size_t index;

	parse_options(&(struct usage){"krsi doctor", "", about, 0, 0}, options, count, arguments);
	if (quick) {
		configure_quickly(&node, rows);
	} else {
		slurm_conf_read(&node.conf);
		check_site(&node, slurm_conf_plugstack(&node.conf), &findings);
	}
	if (node.site.library.policy_dir)
		health = node_health(&node, geteuid() == 0, !quick);
	for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++)
		if (!quick || check->kind <= QUICK_ADVICE)
			json_array_append_new(rows, run_check(check, &node));
	json_array_foreach(rows, index, row) {
		if (!failure && same(get_text(row, "status"), "fail"))
			failure = row;
		if (same(get_text(row, "status"), "warn"))
			warning = row;
		if (!as_json && !quick)
			printf("%-4s  %-14s  %s\n", get_text(row, "status"), get_text(row, "check"),
			       printable(get_text(row, "message")));
	}
	if (as_json)
		print_json(json_pack("{sb so}", "ok", !failure, "checks", rows));
	else if (quick)
		printf("%s\n", failure ? format("fail: %s", printable(get_text(failure, "message")))
				       : format("ok: this node can confine jobs%s%s", warning ? ", but " : "",
						printable(get_text_or(warning, "message", ""))));
	else
		printf("\nThis node %s.\n", failure ? "is not ready: fix the lines marked fail" : "can confine jobs");
	return failure ? EXIT_NO : EXIT_YES;
}
