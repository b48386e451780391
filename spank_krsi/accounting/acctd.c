/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-acctd: gathers the nodes' records, answers for them, and keeps sacct up to date. */
#include <grp.h>
#include <malloc.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/comment.h"
#include "accounting/schema.h"
#include "accounting/service.h"
#include "accounting/verify.h"
#include "site/plugstack.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/options.h"

#define EXPIRY_INTERVAL (3600LL * SECOND)
#define MAX_RETENTION_DAYS 36500
#define BACKLOG 65535

static void *maintain_store(void *argument)
{
	const struct service *service = argument;
	OPEN_STORE struct store store;
	int64_t next_expiry = 0;

	/* What this thread writes can be worked out again, so it needn't wait for the disk. */
	if (!store_open_current(&store, service->database) || !store_run(&store, "PRAGMA synchronous = NORMAL")) {
		complain("%s", last_error());
		_exit(2);
	}
	for (;;) {
		SCOPED_POOL;
		bool busy = comments_write_due(&store);

		if (service->retention && !time_left(next_expiry)) {
			if (store_expire(&store, wall_time() - service->retention))
				busy = true;
			else
				next_expiry = deadline_in(EXPIRY_INTERVAL);
		}
		pause_for(busy ? SECOND / 20 : SECOND);
	}
}

static int bind_to(const char *host, const char *port)
{
	struct addrinfo *found;
	int error = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found), listener;

	if (error) {
		set_error("can't listen on %s: %s", host, gai_strerror(error));
		return -1;
	}
	listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
	if (listener >= 0 && bind(listener, found->ai_addr, found->ai_addrlen) < 0) {
		close_descriptor(&listener);
		listener = -1;
	}
	if (listener < 0)
		set_error("can't listen on port %s of %s: %m", port, host);
	freeaddrinfo(found);
	return listener;
}

/* The port that the nodes will use, if this host has their plugstack.conf. */
static const char *configured_port(const struct slurm_conf *conf)
{
	const char *host, *port = format("%d", DEFAULT_ACCOUNTING_PORT);
	struct plugstack_line line;
	struct site site;

	plugstack_find(slurm_conf_plugstack(conf), &line);
	site_parse(&site, line.arguments, slurm_conf_plugstack(conf), "");
	if (site.accounting)
		parse_service_address(site.accounting, &host, &port);
	return port;
}

static bool set_up(struct service *service, struct store *store, int count, char **arguments)
{
	const char *address = NULL, *port = NULL, *days = "730", *heads = NULL;
	bool verifies = false;
	const struct option_spec options[] = {
		{"database", 0, "FILE", "Where to keep the records", .value = &service->database},
		{"listen", 0, "ADDRESS", "Listen on this address only", .value = &address},
		{"port", 0, "PORT", "Default: that of accounting= in plugstack.conf, or 6821", .value = &port},
		{"readers", 0, "GROUP", "Its members may read every job's records", .value = &service->readers},
		{"retention-days", 0, "DAYS", "Remove older records (default 730; 0 keeps all)", .value = &days},
		{"verify", 0, NULL, "Only check that no record was changed or removed", .flag = &verifies},
		{"heads", 0, "FILE", "With --verify: compare with these lines of syslog; - is standard input",
		 .value = &heads},
		{0},
	};
	struct slurm_conf conf;
	uint64_t number;

	parse_options(&(struct usage){"krsi-acctd", "",
				      "Keeps the records of confined jobs, and writes their totals to sacct.", 0, 0},
		      options, count, arguments);
	if (verifies)
		exit(verify_database(service->database, heads));
	if (heads)
		return fail("--heads goes with --verify");
	if (!parse_number(days, MAX_RETENTION_DAYS, &number))
		return fail("--retention-days takes a number from 0 to %d, not '%s'", MAX_RETENTION_DAYS, days);
	service->retention = (int64_t)number * DAY;
	if (port && (!parse_number(port, UINT16_MAX, &number) || !number))
		return fail("--port takes a number from 1 to 65535, not '%s'", port);
	if (geteuid() != 0)
		return fail("krsi-acctd must run as root: nodes trust only root's replies");
	if (service->readers && !getgrnam(service->readers))
		return fail("--readers: there is no group '%s'", service->readers);

	slurm_conf_read(&conf);
	munge_socket = slurm_conf_munge_socket(&conf);
	port = port ? port : configured_port(&conf);
	service->listener = bind_to(address ? address : "::", port);
	if (service->listener < 0 && !address)
		service->listener = bind_to("0.0.0.0", port);
	/* A migration must not begin under a running service. It may be long, and a client that is refused reads
	 * log_dir. */
	return service->listener >= 0 && make_trusted_directory(directory_of(service->database), 0755) &&
	       (!exists(service->database) || check_trusted(service->database)) &&
	       store_open(store, service->database) &&
	       (listen(service->listener, BACKLOG) == 0 || fail("can't listen on port %s: %m", port));
}

int main(int count, char **arguments)
{
	static struct service service = {.database = STATE_DIR "/accounting.db"};
	static struct store store;
	pthread_t maintenance;

	umask(077);
	signal(SIGPIPE, SIG_IGN);
	mallopt(M_ARENA_MAX, 2);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* or every allocation takes one lock */
	/* There is no shutdown to do: a record is acknowledged only once it is on disk. */
	if (set_up(&service, &store, count, arguments) &&
	    (pthread_create(&maintenance, NULL, maintain_store, &service) == 0 || fail("can't start a thread")))
		service_serve(&service, &store);
	complain("%s", last_error());
	return 2;
}
