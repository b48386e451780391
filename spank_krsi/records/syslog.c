/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/syslog.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/files.h"

static int connect_as(int type, int64_t deadline)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "/dev/log"};
	int daemon = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	while (daemon >= 0 && connect(daemon, (struct sockaddr *)&address, sizeof(address)) < 0) {
		if (errno != EAGAIN || !poll_again(deadline)) {
			close_descriptor(&daemon);
			return -1;
		}
	}
	return daemon;
}

static bool send_whole(int daemon, const char *bytes, size_t size, int64_t deadline)
{
	while (size) {
		ssize_t sent = send(daemon, bytes, size, MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN)
			return errno == EMSGSIZE;
		if (sent < 0 &&
		    (!time_left(deadline) || poll(&(struct pollfd){daemon, POLLOUT, 0}, 1, time_left(deadline)) <= 0))
			return false;
		bytes += sent > 0 ? sent : 0;
		size -= sent > 0 ? (size_t)sent : 0;
	}
	return true;
}

void syslog_lines(int priority, strings lines)
{
	int64_t deadline = deadline_in(SECOND);
	CLOSED int daemon = lines.count ? connect_as(SOCK_DGRAM, deadline) : -1;
	bool is_stream = lines.count && daemon < 0 && errno == EPROTOTYPE;

	if (is_stream)
		daemon = connect_as(SOCK_STREAM, deadline);
	FOR_EACH(line, lines) {
		const char *message = format("<%d>krsi[%d]: %s", LOG_AUTHPRIV | priority, getpid(), *line);

		/* In a stream, syslog(3) ends each message with a NUL. */
		if (daemon < 0 || !send_whole(daemon, message, strlen(message) + is_stream, deadline))
			return;
	}
}

void alert(const char *pattern, ...)
{
	char text[4096];
	va_list arguments;
	SCOPED_POOL;

	va_start(arguments, pattern);
	vsnprintf(text, sizeof(text), pattern, arguments);
	va_end(arguments);
	complain("%s", text);
	syslog_lines(LOG_ERR, (strings){(const char *[]){printable(text)}, 1});
}
