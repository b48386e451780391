/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/client.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <unistd.h>

#include "accounting/message.h"
#include "records/journal.h"
#include "site/site.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/files.h"

#define CONNECT_TIMEOUT (5LL * SECOND)
#define REPLY_TIMEOUT (60LL * SECOND)

static int connect_to(const struct addrinfo *address)
{
	int error, stream = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(error);

	error = stream < 0 || connect(stream, address->ai_addr, address->ai_addrlen) < 0 ? errno : 0;
	if (error == EINPROGRESS && (poll(&(struct pollfd){stream, POLLOUT, 0}, 1, CONNECT_TIMEOUT) <= 0 ||
				     getsockopt(stream, SOL_SOCKET, SO_ERROR, &error, &size) < 0))
		error = ETIMEDOUT;
	if (!error)
		return stream;
	set_error("%s", strerror(error));
	close_descriptor(&stream);
	return -1;
}

int service_connect(const char *address)
{
	const char *host, *port;
	struct addrinfo *found;
	int stream = -1, error;

	if (!parse_service_address(address, &host, &port))
		return -1;
	if ((error = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found))) {
		set_error("%s", gai_strerror(error));
		return -1;
	}
	for (const struct addrinfo *candidate = found; candidate && stream < 0; candidate = candidate->ai_next)
		stream = connect_to(candidate);
	freeaddrinfo(found);
	return stream;
}

/* The nonce and the part's number tie each reply to this request, in order. */
static bool exchange(int socket, json_t *request, const char *records, record_reader *reader, void *context)
{
	json_int_t nonce = (json_int_t)random_id();

	set_number(request, "nonce", nonce);
	if (!message_send(socket, request, records, 0, deadline_in(REPLY_TIMEOUT)))
		return false;
	for (json_int_t part = 0;; part++) {
		struct message reply;
		SCOPED_POOL;

		if (!message_receive(socket, &reply, deadline_in(REPLY_TIMEOUT)))
			return false;
		if (reply.uid != 0 || !same(get_text(reply.head, "kind"), "reply") ||
		    get_number(reply.head, "nonce") != nonce || get_number(reply.head, "part") != part)
			return fail(
				"the reply is not from root, or not to this request; is something else on that port?");
		if (get_text(reply.head, "error"))
			return fail("%s", get_text(reply.head, "error"));
		for (const json_t *record; reader && (record = next_record(&reply.records));)
			if (!reader(record, context))
				return false;
		if (!get_flag(reply.head, "more"))
			return true;
	}
}

bool service_submit(const char *address, const char *records)
{
	CLOSED int socket = service_connect(address);

	return socket >= 0 && exchange(socket, json_pack("{ss}", "kind", "submit"), records, NULL, NULL);
}

bool service_ask_usage(const char *address, record_reader *reader, void *context)
{
	CLOSED int socket = service_connect(address);

	return socket >= 0 && exchange(socket, json_pack("{ss}", "kind", "usage"), "", reader, context);
}

/* The service answers in order of job, run and seq. */
struct progress {
	record_reader *reader;
	void *context;
	struct pool pool; /* for `run` */
	json_int_t job, seq;
	const char *run;
	bool is_catching_up, has_moved, reader_failed;
};

static bool is_beyond(const struct progress *progress, const json_t *record)
{
	int order = strcmp(get_text_or(record, "run", ""), progress->run);

	if (get_number(record, "job") != progress->job)
		return get_number(record, "job") > progress->job;
	return order ? order > 0 : get_number(record, "seq") > progress->seq;
}

static bool read_if_new(const json_t *record, void *context)
{
	struct progress *progress = context;

	if (progress->is_catching_up && !is_beyond(progress, record))
		return true;
	progress->is_catching_up = false;
	progress->has_moved = true;
	progress->job = get_number(record, "job");
	progress->seq = get_number(record, "seq");
	if (!same(progress->run, get_text(record, "run"))) {
		USING_POOL(&progress->pool);

		pool_empty(&progress->pool);
		progress->run = format("%s", get_text_or(record, "run", ""));
	}
	progress->reader_failed = !progress->reader(record, progress->context);
	return !progress->reader_failed;
}

static bool ask_from(int socket, struct query query, struct progress *progress)
{
	query.from_job = progress->job;
	progress->is_catching_up = progress->run;
	progress->has_moved = false;
	return socket >= 0 && exchange(socket, json_pack("{ss so}", "kind", "query", "query", query_json(&query)), "",
				       read_if_new, progress);
}

bool service_query(const char *address, int socket, const struct query *query, record_reader *reader, void *context)
{
	struct progress progress = {.reader = reader, .context = context};
	bool is_whole = ask_from(socket, *query, &progress);

	/* Sums and texts have no place in that order. */
	while (!is_whole && progress.has_moved && !progress.reader_failed && !query->sums_jobs && !query->text_of) {
		CLOSED int again = service_connect(address);

		is_whole = ask_from(again, *query, &progress);
	}
	pool_empty(&progress.pool);
	return is_whole;
}
