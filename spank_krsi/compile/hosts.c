/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/hosts.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>

#include "site/nodes.h"
#include "util/digest.h"
#include "util/files.h"
#include "util/subprocess.h"

#define RESOLVER_TIMEOUT (20LL * SECOND)
#define OTHER_NAMES_TIMEOUT (3LL * SECOND)
#define MAX_RESOLVERS 16
#define MAX_HOSTS_FILE (64 << 20)
#define DNS_PORT 53
#define FIRST_UNPRIVILEGED_PORT 1024

/* A host name or a network, that part of a request stands for. */
struct target {
	const char *host;
	struct ports ports;
	const struct host_request *request;
	bool is_other_name; /* of a host that has a target already, so it needn't resolve */
};

struct expansion {
	struct job_facts *job;
	const struct slurm_conf *conf;
	const struct host_request *request;
	LIST(struct target) targets;
};

/* Ports written on a group replace its usual ones. */
static void add_target(struct expansion *work, const char *host, struct ports usual)
{
	struct ports written = work->request->endpoint.ports;

	APPEND(work->targets, {lower_case(host), written.first ? written : usual, work->request, false});
}

static void add_other_name(struct expansion *work, const char *host, struct ports usual)
{
	add_target(work, host, usual);
	work->targets.items[work->targets.count - 1].is_other_name = true;
}

/* Ranks on one node may reach each other by any of its addresses. */
static void add_own_addresses(struct expansion *work)
{
	struct ifaddrs *interfaces;
	struct network network;

	if (work->job->is_sample || getifaddrs(&interfaces) < 0)
		return;
	for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next)
		if (!(interface->ifa_flags & IFF_LOOPBACK) && network_of_socket_address(interface->ifa_addr, &network))
			add_target(work, address_text(&network), ALL_PORTS);
	freeifaddrs(interfaces);
}

static void add_job_host(struct expansion *work, const struct job_host *host)
{
	const struct host_request *request = work->request;
	struct ports ports = request->endpoint.ports;

	if (host->is_submit_host && request->endpoint.kind == NAMES_ALLOCATION)
		return;
	if (host->is_submit_host && ports.first < FIRST_UNPRIVILEGED_PORT)
		ports.first = FIRST_UNPRIVILEGED_PORT;
	if (ports.first > ports.last)
		return;
	APPEND(work->targets, {lower_case(host->address), ports, request, false});
	FOR_EACH(name, host->other_names)
		APPEND(work->targets, {lower_case(*name), ports, request, true});
}

static bool add_job_nodes(struct expansion *work, strings *warnings)
{
	job_hosts hosts = {0};

	if (!find_job_hosts(work->job, work->conf, &hosts, warnings))
		return false;
	FOR_EACH(host, hosts)
		add_job_host(work, host);
	add_own_addresses(work);
	return true;
}

static void add_slurm(struct expansion *work)
{
	slurm_daemons daemons = slurm_conf_daemons(work->conf);

	FOR_EACH(daemon, daemons) {
		add_target(work, daemon->address, daemon->ports);
		if (!same(daemon->name, daemon->address))
			add_other_name(work, daemon->name, daemon->ports);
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

	for (char *text = work->job->is_sample ? NULL : read_file("/etc/resolv.conf", MAX_HOSTS_FILE, NULL); text;) {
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
	case NAMES_OWN_ADDRESSES:
		add_own_addresses(work);
		break;
	case NAMES_JOB_NODES:
	case NAMES_ALLOCATION:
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

static void ask_dns(json_t *answers, strings names, int64_t timeout)
{
	int64_t deadline = deadline_within(timeout);
	struct subprocess resolvers[MAX_RESOLVERS];
	strings shares[MAX_RESOLVERS] = {0};
	size_t count = 0;

	FOR_EACH(name, names) {
		if (!json_array_size(json_object_get(answers, *name))) {
			APPEND(shares[count % MAX_RESOLVERS], *name);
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

static strings new_names(const struct expansion *work, json_t *answers, bool other_names)
{
	strings names = {0};

	FOR_EACH(target, work->targets) {
		if (target->host && target->is_other_name == other_names && !json_object_get(answers, target->host) &&
		    !json_object_get(work->job->addresses, target->host)) {
			json_object_set_new_nocheck(answers, target->host, json_array());
			APPEND(names, target->host);
		}
	}
	return names;
}

/* Adds to the job's `addresses`. A name is asked for once, however many profiles have it. */
static void look_up(const struct expansion *work)
{
	json_t *answers = json_object();
	strings names = new_names(work, answers, false), other_names = new_names(work, answers, true);

	if (!json_object_size(answers))
		return;
	/* The C library would read the whole file again for each of 10,000 nodes. */
	take_answers(answers, read_file("/etc/hosts", MAX_HOSTS_FILE, NULL));
	ask_dns(answers, names, RESOLVER_TIMEOUT);
	ask_dns(answers, other_names, OTHER_NAMES_TIMEOUT);
	json_object_update(work->job->addresses, answers);
}

static bool add_address(const struct target *target, const char *text)
{
	struct endpoint endpoint = {.ports = target->ports};

	if (!network_parse(text, &endpoint.network))
		return false;
	APPEND(*target->request->results, endpoint);
	return true;
}

/* A deny rule must not miss. Only Slurm's daemons have ports by which to know them wherever they are. */
static bool do_without(const struct target *target, const struct host_request **warned, strings *warnings)
{
	const struct rule *rule = target->request->rule;
	bool denies = rule->verdict == KRSI_DENY;

	if (denies && target->request->endpoint.kind != NAMES_SLURM)
		return fail("%s: rule %s denies '%s', which doesn't resolve; fix the name, or give its address",
			    rule->origin, rule->id, target->host);
	if (denies) {
		add_address(target, "0.0.0.0/0");
		add_address(target, "::/0");
	}
	if (*warned != target->request)
		APPEND(*warnings, format("%s: rule %s: '%s' doesn't resolve, %s", rule->origin, rule->id, target->host,
					 denies ? "so its ports are denied on every host" : "and is left out"));
	*warned = target->request;
	return true;
}

/* In the block that IPv6 discards. The same name gets the same, so that a profile's tests can use names. */
static const char *sample_address(const char *host)
{
	const char *digest = digest_text(host);

	return format("100::%.4s:%.4s:%.4s:%.4s", digest, digest + 4, digest + 8, digest + 12);
}

bool resolve_hosts(host_requests requests, struct job_facts *job, const struct slurm_conf *conf, strings *warnings)
{
	struct expansion work = {.job = job, .conf = conf};
	const struct host_request *warned = NULL;

	FOR_EACH(request, requests) {
		work.request = request;
		if (!expand(&work, warnings))
			return false;
	}
	FOR_EACH(target, work.targets)
		if (add_address(target, target->host) ||
		    (job->is_sample && add_address(target, sample_address(target->host))))
			target->host = NULL;
	job->addresses = job->addresses ?: json_object();
	look_up(&work);

	FOR_EACH(target, work.targets) {
		strings addresses = target->host ? get_strings(job->addresses, target->host) : (strings){0};
		bool found = !target->host || target->is_other_name;

		FOR_EACH(address, addresses)
			found |= add_address(target, *address);
		if (!found && !do_without(target, &warned, warnings))
			return false;
	}
	return true;
}
