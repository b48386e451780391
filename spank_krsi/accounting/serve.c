/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The service's one network loop. It reads whole requests without blocking, and commits them in groups. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <syslog.h>
#include <unistd.h>

#include "accounting/ledger.h"
#include "accounting/service.h"
#include "accounting/sums.h"
#include "records/syslog.h"
#include "util/clock.h"

#define REQUEST_TIMEOUT (20LL * SECOND)
#define MAX_CONNECTIONS 16384
#define SPARE_DESCRIPTORS 256
#define MAX_BUFFERED (24 << 20)
#define MAX_GROUP 256
#define READ_SIZE 65536
#define COMPLAINTS_A_MINUTE 60
#define HEAD_INTERVAL (10LL * SECOND)
#define SUMS_REST 10 /* so that the other thread can write too */

struct connection {
	TAILQ_ENTRY(connection) by_age;
	int socket;
	int64_t deadline;
	char *bytes;
	size_t size;
	json_int_t nonce; /* of a submission that waits for its commit */
};

struct server {
	const struct service *service;
	const struct store *store;
	int events;
	TAILQ_HEAD(, connection) connections;
	size_t count, limit, buffered;
	int64_t next_minute;
	int complaints;
	int64_t next_sums, next_head;
	json_int_t told_first, told_last; /* to syslog */
};

static void drop(struct server *server, struct connection *connection)
{
	TAILQ_REMOVE(&server->connections, connection, by_age);
	if (connection->socket >= 0) {
		/* A child that is about to run sacct may still share the socket, and keep it in the set. */
		epoll_ctl(server->events, EPOLL_CTL_DEL, connection->socket, NULL);
		close(connection->socket);
	}
	server->count--;
	server->buffered -= connection->size;
	free(connection->bytes);
	free(connection);
}

static void refuse(struct server *server, struct connection *connection, const char *reason)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	char host[NI_MAXHOST] = "a client";

	if (!time_left(server->next_minute)) {
		server->next_minute = deadline_in(60LL * SECOND);
		server->complaints = 0;
	}
	if (getpeername(connection->socket, (struct sockaddr *)&peer, &size) == 0)
		getnameinfo((struct sockaddr *)&peer, size, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
	if (server->complaints++ < COMPLAINTS_A_MINUTE)
		complain("refused %s: %s", host, reason);
	drop(server, connection);
}

static void accept_some(struct server *server)
{
	for (int accepted = 0, socket; accepted < MAX_GROUP && (socket = accept4(server->service->listener, NULL, NULL,
										 SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;
	     accepted++) {
		struct connection *connection = calloc(1, sizeof(*connection));

		if (!connection)
			abort();
		*connection = (struct connection){.socket = socket, .deadline = deadline_in(REQUEST_TIMEOUT)};
		TAILQ_INSERT_TAIL(&server->connections, connection, by_age);
		server->count++;
		epoll_ctl(server->events, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.ptr = connection}});
	}
}

/* An honest client is quick, so the oldest makes room. */
static void shed_oldest(struct server *server)
{
	for (struct connection *oldest = TAILQ_FIRST(&server->connections), *next; oldest; oldest = next) {
		next = TAILQ_NEXT(oldest, by_age);
		if (time_left(oldest->deadline) && server->count <= server->limit && server->buffered <= MAX_BUFFERED)
			return;
		refuse(server, oldest, "its request was too slow");
	}
}

enum progress { WAITING, COMPLETE, BROKEN };

/* Memory grows only with what has arrived, whatever the header claims. */
static enum progress read_request(struct server *server, struct connection *connection)
{
	char block[READ_SIZE];
	ssize_t got = recv(connection->socket, block, sizeof(block), 0);
	size_t length;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return WAITING;
	if (got <= 0) {
		set_error("the message is cut short");
		return BROKEN;
	}
	if (!(connection->bytes = realloc(connection->bytes, connection->size + (size_t)got + 1)))
		abort();
	*(char *)mempcpy(connection->bytes + connection->size, block, (size_t)got) = 0;
	connection->size += (size_t)got;
	server->buffered += (size_t)got;
	if (connection->size < FRAME_HEADER_SIZE)
		return WAITING;
	if (!(length = frame_length((unsigned char *)connection->bytes)))
		return BROKEN;
	return connection->size >= FRAME_HEADER_SIZE + length ? COMPLETE : WAITING;
}

static bool take_submission(const struct server *server, const struct message *request)
{
	if (request->uid != 0)
		return fail("uid %u may not submit records; only root may", request->uid);
	return (!sqlite3_get_autocommit(server->store->database) || store_run(server->store, "BEGIN IMMEDIATE")) &&
	       store_add(server->store, request->records);
}

/* Returns true if the connection now waits for the commit. */
static bool take_request(struct server *server, struct connection *connection)
{
	struct message request;
	const char *kind, *problem;
	SCOPED_POOL;

	if (!message_open(connection->bytes + FRAME_HEADER_SIZE, &request)) {
		refuse(server, connection, last_error());
		return false;
	}
	kind = get_text(request.head, "kind");
	connection->nonce = get_number(request.head, "nonce");
	epoll_ctl(server->events, EPOLL_CTL_DEL, connection->socket, NULL);
	set_error("unknown request; upgrade krsi-acctd");
	if (same(kind, "submit") && take_submission(server, &request))
		return true;
	if (same(kind, "query") && service_answer(server->service, connection->socket, &request)) {
		connection->socket = -1;
		drop(server, connection);
		return false;
	}
	/* It takes no thread, so it is answered however many queries are running. */
	if (same(kind, "usage")) {
		message_send(connection->socket, reply_head(connection->nonce, 0, false, NULL),
			     format("%s\n", json_line(service_usage())), request.uid, 0);
		drop(server, connection);
		return false;
	}
	problem = format("%s", last_error());
	message_send(connection->socket, reply_head(connection->nonce, 0, false, problem), "", request.uid, 0);
	refuse(server, connection, problem);
	return false;
}

static void acknowledge(struct server *server, struct connection **group, size_t count, bool rolled_back)
{
	bool stored =
		!rolled_back && (sqlite3_get_autocommit(server->store->database) || store_run(server->store, "COMMIT"));
	const char *problem = stored ? NULL : format("can't store records: %s", last_error());

	if (problem) {
		complain("%s", problem);
		store_run(server->store, "ROLLBACK");
	}
	for (size_t i = 0; i < count; i++) {
		message_send(group[i]->socket, reply_head(group[i]->nonce, 0, false, problem), "", 0, 0);
		drop(server, group[i]);
	}
}

static void serve_group(struct server *server, const struct epoll_event *ready, int count)
{
	struct connection *group[MAX_GROUP];
	bool rolled_back = false;
	size_t waiting = 0;
	SCOPED_POOL;

	for (int i = 0; i < count; i++) {
		struct connection *connection = ready[i].data.ptr;
		enum progress progress = connection ? read_request(server, connection) : WAITING;

		if (!connection)
			accept_some(server);
		else if (progress == BROKEN && !connection->size)
			drop(server, connection); /* only a check that we are here */
		else if (progress == BROKEN)
			refuse(server, connection, last_error());
		else if (progress == COMPLETE && take_request(server, connection))
			group[waiting++] = connection;
		/* A full disk makes SQLite undo the whole transaction, earlier submissions included. */
		rolled_back |= waiting && sqlite3_get_autocommit(server->store->database);
	}
	acknowledge(server, group, waiting, rolled_back);
	shed_oldest(server);
}

static void tell_head(struct server *server)
{
	SCOPED_POOL;
	struct ledger ledger;

	if (time_left(server->next_head) || !ledger_read(server->store, &ledger) || !ledger.last ||
	    (ledger.first == server->told_first && ledger.last == server->told_last))
		return;
	syslog_lines(LOG_INFO, STRINGS(ledger_head_line(&ledger)));
	server->told_first = ledger.first;
	server->told_last = ledger.last;
	server->next_head = deadline_in(HEAD_INTERVAL);
}

/* Between groups, so that it never waits for them, or they for the database's lock. Returns how long to wait. */
static int tend(struct server *server)
{
	tell_head(server);
	if (!time_left(server->next_sums))
		server->next_sums = deadline_in(sums_catch_up(server->store) ? SUMS_REST : SECOND);
	return time_left(server->next_sums);
}

static size_t connection_limit(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max < 2 * MAX_CONNECTIONS ? limit.rlim_max : 2 * MAX_CONNECTIONS;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur >= MAX_CONNECTIONS + MAX_GROUP + SPARE_DESCRIPTORS ? MAX_CONNECTIONS : limit.rlim_cur / 2;
}

void service_serve(const struct service *service, const struct store *store)
{
	struct server server = {.service = service,
				.store = store,
				.events = epoll_create1(EPOLL_CLOEXEC),
				.limit = connection_limit()};
	struct epoll_event ready[MAX_GROUP];
	int count;

	TAILQ_INIT(&server.connections);
	if (epoll_ctl(server.events, EPOLL_CTL_ADD, service->listener, &(struct epoll_event){.events = EPOLLIN}) == 0)
		while ((count = epoll_wait(server.events, ready, MAX_GROUP, tend(&server))) >= 0 || errno == EINTR)
			serve_group(&server, ready, count);
	set_error("epoll: %m");
}
