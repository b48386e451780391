/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A server that answers each byte, and calls to it. Only the answer shows that a call got through, since one that is
 * not accepted gets no error. KIND is tcp, mptcp or udp, and a caller's may end in -fast-open or -connected.
 */
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "try/try.h"

#define PROTOCOL_MPTCP 262
#define SERVERS_LIFE 600
#define TIME_TO_ANSWER 60

static bool is_udp(const char *kind)
{
	return strncmp(kind, "udp", strlen("udp")) == 0;
}

static int socket_for(char **operands, struct addrinfo **address)
{
	struct addrinfo hints = {.ai_socktype = is_udp(operands[0]) ? SOCK_DGRAM : SOCK_STREAM};

	errno = EINVAL;
	must(-!!getaddrinfo(operands[1], operands[2], &hints, address));
	return socket((*address)->ai_family, hints.ai_socktype, *operands[0] == 'm' ? PROTOCOL_MPTCP : 0);
}

static void answer(int server, bool is_stream)
{
	int caller = is_stream ? accept(server, NULL, NULL) : server;
	struct sockaddr_storage from;
	socklen_t size = sizeof(from);
	char byte;

	if (recvfrom(caller, &byte, 1, 0, (struct sockaddr *)&from, &size) == 1)
		sendto(caller, &byte, 1, MSG_NOSIGNAL, is_stream ? NULL : (struct sockaddr *)&from,
		       is_stream ? 0 : size);
	if (is_stream)
		close(caller);
}

/* It is a child that answers, on the socket that it inherits. */
ATTEMPT(serve)
{
	struct addrinfo *address;
	int server = must(socket_for(operands, &address));
	bool is_stream = !is_udp(operands[0]);

	setsockopt(server, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int));
	setsockopt(server, IPPROTO_TCP, TCP_FASTOPEN, &(int){SOMAXCONN}, sizeof(int));
	must(bind(server, address->ai_addr, address->ai_addrlen));
	if (is_stream)
		must(listen(server, SOMAXCONN));
	if (must(fork()))
		return 0;
	for (int stream = 0; stream <= STDERR_FILENO; stream++)
		close(stream);
	for (alarm(SERVERS_LIFE);;)
		answer(server, is_stream);
}

static long send_byte(int caller, const char *kind, const struct addrinfo *address)
{
	if (strcmp(kind, "udp") == 0 || strstr(kind, "-fast-open"))
		return sendto(caller, "x", 1, is_udp(kind) ? 0 : MSG_FASTOPEN | MSG_NOSIGNAL, address->ai_addr,
			      address->ai_addrlen);
	return connect(caller, address->ai_addr, address->ai_addrlen) < 0 ? -1 : send(caller, "x", 1, MSG_NOSIGNAL);
}

ATTEMPT(call)
{
	struct timeval patience = {.tv_sec = number(operands[3])};
	struct addrinfo *address;
	int caller = socket_for(operands, &address);
	long result;
	char byte;

	if (caller < 0)
		return -1;
	must(setsockopt(caller, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)));
	result = send_byte(caller, operands[0], address);
	/* Once it is connected, a slow server is no denial. */
	if (!is_udp(operands[0]) && !strstr(operands[0], "-fast-open"))
		patience.tv_sec = TIME_TO_ANSWER;
	must(setsockopt(caller, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	/* Linux 6.12's MPTCP sometimes never hands a server the SYN's data, so there the handshake must do. */
	if (result >= 0 && strcmp(operands[0], "mptcp-fast-open") == 0)
		result = getpeername(caller, address->ai_addr, &address->ai_addrlen) < 0 ? failure(ETIMEDOUT) : 0;
	else if (result >= 0 && (result = recv(caller, &byte, 1, 0)) == 0)
		errno = ECONNRESET, result = -1;
	if (result < 0 && (errno == EAGAIN || errno == EINPROGRESS || errno == EALREADY))
		errno = ETIMEDOUT;
	close(caller);
	freeaddrinfo(address);
	return result;
}

const struct attempt call_attempts[] = {
	{"serve", "KIND HOST PORT", serve},
	{"call", "KIND HOST PORT SECONDS", call},
	{0},
};
