/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/local.h"
#include "job/plan.h"

static const char *every_node(const struct slurm_conf *conf)
{
	strings lists = {0};

	FOR_EACH(line, conf->node_lines) {
		const char *list = slurm_setting(slurm_settings_of(*line), "NodeName", "");

		if (!same(lower_case(list), "default"))
			APPEND(lists, list);
	}
	return join(lists, ",");
}

static bool tells_any(const struct neighbours *neighbours)
{
	FOR_EACH(trusted, neighbours->hosts[__builtin_ctz(KRSI_TRUSTED_HOST)]) {
		bool is_own = false;

		FOR_EACH(own, neighbours->hosts[__builtin_ctz(KRSI_OWN_HOST)])
			is_own |= network_contains(&own->network, &trusted->network);
		if (!is_own)
			return true;
	}
	return false;
}

static bool start(const struct node *node, strings hosts, struct job *job)
{
	struct landing landing = {.node = node, .kind = JOB_VOUCH, .facts = {.trusted_hosts = hosts}};
	struct neighbours neighbours;
	strings warnings = {0};
	struct plan plan = {0};

	FOR_EACH(host, hosts)
		if (!check_trusted_host(*host))
			return false;
	if (!hosts.count) {
		landing.facts.trusted_hosts = node->site.trusted_hosts;
		landing.facts.node_list = every_node(&node->conf);
		if (!*landing.facts.node_list && !landing.facts.trusted_hosts.count)
			return fail(
				"this host has no slurm.conf with nodes in it; name their network, as in krsi vouch 10.1.0.0/16");
	}
	if (!find_trusting_hosts(&neighbours, &landing.facts, &node->conf, &warnings))
		return false;
	FOR_EACH(warning, warnings)
		complain("warning: %s", *warning);
	if (warnings.count && !tells_any(&neighbours))
		return fail("none of the other hosts resolves, and nothing was changed; name their network");
	APPEND(plan.policy.neighbours, neighbours);
	APPEND(plan.policy.profiles, {.name = "vouch"});
	APPEND(plan.profiles, {.name = "vouch"});
	landing.facts = (struct job_facts){.id = FIRST_LOCAL_ID, .node = format("vouch-%d", getpid())};
	umask(077);
	return compile(&plan.policy, &plan.table) && job_land_planned(&landing, job, &plan);
}

int command_vouch(const char *about, int count, char **arguments)
{
	bool stops = false, has_stopped = false;
	const struct option_spec options[] = {{"stop", 0, NULL, "Stop vouching", .flag = &stops}, {0}};
	const char *summary =
		format("%s\nWith no HOST or network, it tells the nodes in slurm.conf, and trusted_hosts.", about);
	strings hosts = parse_options(&(struct usage){"krsi vouch", "[HOST...]", summary, 0, UNLIMITED}, options, count,
				      arguments);
	struct job started = {0};
	struct node node;
	jobs all;

	if (!need_root("vouch") || !(!stops || !hosts.count || fail("--stop takes no hosts")) ||
	    (!stops && (!node_configure_from_file(&node) || !start(&node, hosts, &started))))
		return give_up();
	/* The new comes first, so that no connection goes without. */
	all = jobs_load();
	FOR_EACH(job, all) {
		if (job->kind != JOB_VOUCH || same(job->run, started.run))
			continue;
		if (!leave_locally(job))
			return give_up();
		has_stopped = true;
	}
	if (!stops)
		printf("This host now vouches for its users to %s, until krsi vouch --stop or a reboot.\n",
		       hosts.count ? printable(join(hosts, ", ")) : "the cluster's nodes");
	else if (!has_stopped)
		complain("this host wasn't vouching, and nothing was changed");
	return stops && !has_stopped ? EXIT_NO : EXIT_YES;
}
