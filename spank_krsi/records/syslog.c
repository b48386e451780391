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

void syslog_lines(int priority, strings lines)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "/dev/log"};
	CLOSED int daemon = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int64_t deadline = deadline_in(SECOND);

	if (daemon < 0 || connect(daemon, (struct sockaddr *)&address, sizeof(address)) < 0)
		return;
	FOR_EACH(line, lines) {
		const char *message = format("<%d>krsi[%d]: %s", LOG_AUTHPRIV | priority, getpid(), *line);

		while (send(daemon, message, strlen(message), MSG_NOSIGNAL) < 0 && errno == EAGAIN)
			if (!time_left(deadline) ||
			    poll(&(struct pollfd){daemon, POLLOUT, 0}, 1, time_left(deadline)) <= 0)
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
