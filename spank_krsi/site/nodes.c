/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/nodes.h"

#include <inttypes.h>

#include "site/controller.h"
#include "site/hostlist.h"

#define CONTROLLER_TIMEOUT (20LL * SECOND)
#define MAX_LIST_SIZE 100000 /* of one argument to exec() */

/* The job's `hosts` has an object for each node's name, with these. */
#define ADDRESS "address"
#define HOST_NAME "host_name"
#define IS_STATIC "is_static"
#define IS_SUBMIT_HOST "is_submit_host"

static const char *ask(const char *const *command, const char *lacking, strings *warnings)
{
	const char *output = run_slurm_command(command, CONTROLLER_TIMEOUT);

	if (!output)
		add_once(warnings, format("@job-nodes may lack %s: %s: %s", lacking, command[0], last_error()));
	return output ?: "";
}

static bool add_nodes(json_t *hosts, const char *list)
{
	strings names = {0};

	if (!hostlist_expand(list, &names))
		return false;
	FOR_EACH(name, names)
		get_or_add(hosts, *name);
	return true;
}

/* The controller takes this name from the request's credential, so a user can't choose it. */
static void add_submit_host(json_t *hosts, const struct job_facts *job, strings *warnings)
{
	const char *const command[] = {"squeue", "-ahOBatchFlag:8,AllocNodes:300", format("-j%" PRIu64, job->id), NULL};
	strings fields = words(ask(command, "the host where salloc ran", warnings), " \n");

	if (fields.count >= 2 && same(fields.items[0], "0") && !json_object_get(hosts, fields.items[1]))
		set_flag(get_or_add(hosts, fields.items[1]), IS_SUBMIT_HOST, true);
}

static const char *nth_or_only(strings list, size_t index)
{
	return list.count ? list.items[index < list.count ? index : 0] : NULL;
}

/* `is_cloud` is what the last NodeName=DEFAULT said. */
static void take_node_line(json_t *hosts, const char *line, bool *is_cloud)
{
	struct pool *outer = pool_current();
	SCOPED_POOL;
	slurm_settings settings = slurm_settings_of(line);
	const char *list = slurm_setting(settings, "NodeName", ""), *state = slurm_setting(settings, "State", NULL);
	bool changes = state ? strcasestr(state, "CLOUD") || strcasestr(state, "FUTURE") : *is_cloud;
	strings names = {0}, addresses = {0}, host_names = {0};

	if (same(lower_case(list), "default"))
		*is_cloud = changes;
	if (!hostlist_expand(list, &names) || !hostlist_expand(slurm_setting(settings, "NodeAddr", ""), &addresses) ||
	    !hostlist_expand(slurm_setting(settings, "NodeHostname", ""), &host_names))
		return;
	for (size_t i = 0; i < names.count; i++) {
		json_t *host = json_object_get(hosts, names.items[i]);
		USING_POOL(outer);

		if (host) {
			set_text(host, ADDRESS, nth_or_only(addresses, i));
			set_text(host, HOST_NAME, nth_or_only(host_names, i));
			set_flag(host, IS_STATIC, !changes);
		}
	}
}

static void ask_for_addresses(json_t *hosts, strings *warnings)
{
	strings names = {0}, lines;
	const char *name, *list;
	json_t *host;

	json_object_foreach(hosts, name, host)
		if (!get_flag(host, IS_STATIC) && !get_flag(host, IS_SUBMIT_HOST))
			APPEND(names, name);
	if (!names.count)
		return;
	list = format("-n%s", join(names, ","));
	lines = words(
		ask((const char *[]){"sinfo", "-Nah", "-o%N %o %n", strlen(list) < MAX_LIST_SIZE ? list : NULL, NULL},
		    "the addresses of cloud and dynamic nodes", warnings),
		"\n");
	FOR_EACH(line, lines) {
		strings fields = words(*line, " ");

		if (fields.count == 3 && (host = json_object_get(hosts, fields.items[0]))) {
			set_text(host, ADDRESS, fields.items[1]);
			set_text(host, HOST_NAME, fields.items[2]);
		}
	}
}

static bool learn_hosts(struct job_facts *job, const struct slurm_conf *conf, strings *warnings)
{
	const char *const components[] = {"squeue", "-ah", "-o%N", "-j", job->het_id, NULL};
	json_t *hosts = json_object();
	bool is_cloud = false;

	if (!add_nodes(hosts, job->node_list ?: "") ||
	    (job->het_id && !add_nodes(hosts, ask(components, "the job's other components", warnings))))
		return false;
	if (job->may_be_salloc)
		add_submit_host(hosts, job, warnings);
	FOR_EACH(line, conf->node_lines)
		if (json_object_size(hosts))
			take_node_line(hosts, *line, &is_cloud);
	if (!job->is_sample)
		ask_for_addresses(hosts, warnings);
	job->hosts = hosts;
	return true;
}

bool find_job_hosts(struct job_facts *job, const struct slurm_conf *conf, job_hosts *hosts, strings *warnings)
{
	const char *name;
	json_t *known;

	if (!job->hosts && !learn_hosts(job, conf, warnings))
		return false;
	json_object_foreach(job->hosts, name, known) {
		const char *host_name = get_text_or(known, HOST_NAME, name);
		struct job_host host = {get_text_or(known, ADDRESS, host_name),
					.is_submit_host = get_flag(known, IS_SUBMIT_HOST)};

		if (!same(host_name, host.address))
			APPEND(host.other_names, host_name);
		if (!same(name, host.address))
			add_once(&host.other_names, name);
		APPEND(*hosts, host);
	}
	return true;
}
