/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/hosts.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>

#include "site/controller.h"
#include "site/hostlist.h"
#include "util/files.h"
#include "util/subprocess.h"

#define RESOLVER_TIMEOUT (20LL * SECOND)
#define SQUEUE_TIMEOUT (20LL * SECOND)
#define MAX_RESOLVERS 16
#define MAX_HOSTS_FILE (64 << 20)
#define DNS_PORT 53

/* A host name or a network, that part of a request stands for. */
struct target {
	const char *host;
	struct ports ports;
	const struct host_request *request;
};

struct expansion {
	const struct job_facts *job;
	const struct slurm_conf *conf;
	const struct host_request *request;
	LIST(struct target) targets;
};

/* Ports written on a group replace its usual ones. */
static void add_target(struct expansion *work, const char *host, struct ports usual)
{
	struct ports written = work->request->endpoint.ports;

	APPEND(work->targets, {lower_case(host), written.first ? written : usual, work->request});
}

/* Ranks on one node may reach each other by any of its addresses. */
static void add_own_addresses(struct expansion *work)
{
	struct ifaddrs *interfaces;
	struct network network;

	if (getifaddrs(&interfaces) < 0)
		return;
	for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next)
		if (!(interface->ifa_flags & IFF_LOOPBACK) && network_of_socket_address(interface->ifa_addr, &network))
			add_target(work, address_text(&network), ALL_PORTS);
	freeifaddrs(interfaces);
}

static bool add_job_nodes(struct expansion *work, strings *warnings)
{
	json_t *addresses = slurm_conf_node_addresses(work->conf);
	const char *list = work->job->node_list;
	strings names = {0};

	if (work->job->het_id) {
		const char *all = run_slurm_command(
			(const char *[]){"squeue", "-ah", "-o%N", "-j", work->job->het_id, NULL}, SQUEUE_TIMEOUT);

		if (all)
			list = format("%s,%s", list ? list : "", all);
		else
			add_once(warnings,
				 format("@job-nodes lacks the job's other components: squeue: %s", last_error()));
	}
	if (list && !hostlist_expand(list, &names))
		return false;
	FOR_EACH(name, names)
		add_target(work, get_text_or(addresses, *name, *name), ALL_PORTS);
	add_own_addresses(work);
	return true;
}

static void add_slurm(struct expansion *work)
{
	strings controllers =
		words("slurmctldhost slurmctldaddr controlmachine controladdr backupcontroller backupaddr", " ");
	struct ports controller = ALL_PORTS, database = ALL_PORTS;

	ports_parse(slurm_conf_get(work->conf, "SlurmctldPort", "6817"), &controller);
	ports_parse(slurm_conf_get(work->conf, "AccountingStoragePort", "6819"), &database);
	FOR_EACH(setting, work->conf->settings) {
		strings hosts = words(setting->value, ",");

		FOR_EACH(host, hosts) {
			strings parts = words(*host, "()"); /* NAME or NAME(ADDRESS) */

			if (parts.count && contains(controllers, setting->key))
				add_target(work, parts.items[parts.count - 1], controller);
			else if (same(setting->key, "accountingstoragehost") ||
				 same(setting->key, "accountingstoragebackuphost"))
				add_target(work, *host, database);
		}
	}
}

/* The words of each line of a file such as /etc/hosts, one line a call. */
static strings next_line(char **text)
{
	char *line = strsep(text, "\n");

	line[strcspn(line, "#")] = 0;
	return words(line, " \t\r");
}

static void add_dns(struct expansion *work)
{
	size_t before = work->targets.count;

	for (char *text = read_file("/etc/resolv.conf", MAX_HOSTS_FILE, NULL); text;) {
		strings fields = next_line(&text);

		if (fields.count > 1 && same(fields.items[0], "nameserver"))
			add_target(work, split(fields.items[1], '%').items[0], (struct ports){DNS_PORT, DNS_PORT});
	}
	if (work->targets.count == before)
		add_target(work, "127.0.0.1", (struct ports){DNS_PORT, DNS_PORT});
}

static bool expand(struct expansion *work, strings *warnings)
{
	const struct endpoint_text *endpoint = &work->request->endpoint;

	switch (endpoint->kind) {
	case NAMES_NETWORK:
		APPEND(*work->request->results, {endpoint->network, endpoint->ports});
		break;
	case NAMES_HOST:
		add_target(work, endpoint->host, ALL_PORTS);
		break;
	case NAMES_ANY:
		add_target(work, "0.0.0.0/0", ALL_PORTS);
		add_target(work, "::/0", ALL_PORTS);
		break;
	case NAMES_LOOPBACK:
		add_target(work, "127.0.0.0/8", ALL_PORTS);
		add_target(work, "::1", ALL_PORTS);
		break;
	case NAMES_SLURM:
		add_slurm(work);
		break;
	case NAMES_DNS:
		add_dns(work);
		break;
	case NAMES_JOB_NODES:
		return add_job_nodes(work, warnings);
	}
	return true;
}

/* `answers` has an array of addresses for each name that is wanted. The text is as in /etc/hosts. */
static void take_answers(json_t *answers, char *text)
{
	while (text) {
		strings fields = next_line(&text);

		for (size_t i = 1; i < fields.count; i++)
			json_array_append_new(json_object_get(answers, lower_case(fields.items[i])),
					      json_string(fields.items[0]));
	}
}

static bool print_addresses(const void *argument)
{
	FOR_EACH(name, *(const strings *)argument) {
		struct addrinfo *found;
		struct network network;

		if (getaddrinfo(*name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
			continue;
		for (const struct addrinfo *address = found; address; address = address->ai_next)
			if (network_of_socket_address(address->ai_addr, &network))
				printf("%s %s\n", address_text(&network), *name);
		freeaddrinfo(found);
		fflush(stdout);
	}
	return true;
}

static void look_up(json_t *answers)
{
	int64_t deadline = deadline_in(RESOLVER_TIMEOUT);
	struct subprocess resolvers[MAX_RESOLVERS];
	strings shares[MAX_RESOLVERS] = {0};
	size_t count = 0;
	const char *name;
	json_t *addresses;

	/* The C library would read the whole file again for each of 10,000 nodes. */
	take_answers(answers, read_file("/etc/hosts", MAX_HOSTS_FILE, NULL));
	json_object_foreach(answers, name, addresses) {
		if (!json_array_size(addresses)) {
			APPEND(shares[count % MAX_RESOLVERS], name);
			count++;
		}
	}
	for (size_t i = 0; i < count && i < MAX_RESOLVERS; i++)
		subprocess_start(&resolvers[i], print_addresses, &shares[i]);
	for (size_t i = 0; i < count && i < MAX_RESOLVERS; i++) {
		subprocess_finish(&resolvers[i], deadline);
		take_answers(answers, resolvers[i].output);
	}
}

static bool add_address(const struct target *target, const char *text)
{
	struct endpoint endpoint = {.ports = target->ports};

	if (!network_parse(text, &endpoint.network))
		return false;
	APPEND(*target->request->results, endpoint);
	return true;
}

bool resolve_hosts(host_requests requests, const struct job_facts *job, const struct slurm_conf *conf,
		   strings *warnings)
{
	struct expansion work = {.job = job, .conf = conf};
	json_t *answers = json_object();
	const struct host_request *warned = NULL;

	FOR_EACH(request, requests) {
		work.request = request;
		if (!expand(&work, warnings))
			return false;
	}
	FOR_EACH(target, work.targets) {
		if (add_address(target, target->host))
			target->host = NULL;
		else
			json_object_set_new(answers, target->host, json_array());
	}
	if (json_object_size(answers))
		look_up(answers);

	FOR_EACH(target, work.targets) {
		const struct rule *rule = target->request->rule;
		strings addresses;
		bool found = false;

		if (!target->host)
			continue;
		addresses = get_strings(answers, target->host);
		FOR_EACH(address, addresses)
			found |= add_address(target, *address);
		if (!found && rule->verdict == KRSI_DENY)
			return fail("%s: rule %s denies '%s', which doesn't resolve; fix the name, or give its address",
				    rule->origin, rule->id, target->host);
		if (!found && warned != target->request)
			APPEND(*warnings, format("%s: rule %s: '%s' doesn't resolve, and is left out", rule->origin,
						 rule->id, target->host));
		warned = found ? warned : target->request;
	}
	return true;
}
