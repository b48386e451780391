/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sockets. */
#include <linux/io_uring.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stddef.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "try/try.h"

/* Newer than some headers. */
#define URING_SOCKET 45
#define URING_LISTEN 57

struct target {
	int socket;
	struct sockaddr *address;
	socklen_t size;
};

static struct target inet_target(char **operands, int type)
{
	struct addrinfo *found;

	errno = EINVAL;
	must(-!!getaddrinfo(operands[0], operands[1], &(struct addrinfo){.ai_socktype = type}, &found));
	return (struct target){must(socket(found->ai_family, type, 0)), found->ai_addr, found->ai_addrlen};
}

/* A refusal comes from the peer, so the policy let the packet go. */
static long reached(long result)
{
	return unless(ECONNREFUSED, result);
}

ATTEMPT(try_tcp)
{
	struct target target = inet_target(operands, SOCK_STREAM);

	return reached(connect(target.socket, target.address, target.size));
}

ATTEMPT(try_uring_tcp)
{
	struct target target = inet_target(operands, SOCK_STREAM);

	return reached(through_io_uring(&(struct io_uring_sqe){
		.opcode = IORING_OP_CONNECT, .fd = target.socket, .addr = (size_t)target.address, .off = target.size}));
}

ATTEMPT(try_fast_open)
{
	struct target target = inet_target(operands, SOCK_STREAM);

	return reached(sendto(target.socket, "x", 1, MSG_FASTOPEN | MSG_NOSIGNAL, target.address, target.size));
}

ATTEMPT(try_udp)
{
	struct target target = inet_target(operands, SOCK_DGRAM);

	return sendto(target.socket, "x", 1, 0, target.address, target.size);
}

ATTEMPT(try_udp_corked)
{
	struct target target = inet_target(operands, SOCK_DGRAM);

	return sendto(target.socket, "x", 1, MSG_MORE, target.address, target.size) < 0
		       ? -1
		       : send(target.socket, "y", 1, 0);
}

ATTEMPT(try_udp_unspecified)
{
	struct target target = inet_target(operands, SOCK_DGRAM);

	target.address->sa_family = AF_UNSPEC;
	return sendto(target.socket, "x", 1, 0, target.address, target.size);
}

ATTEMPT(try_udp_connect)
{
	struct target target = inet_target(operands, SOCK_DGRAM);

	return connect(target.socket, target.address, target.size) < 0 ? -1 : target.socket;
}

ATTEMPT(try_udp_write)
{
	return write(must(try_udp_connect(operands)), "x", 1);
}

ATTEMPT(try_udp_sendfile)
{
	return sendfile(must(try_udp_connect(operands)), must(open("/etc/passwd", O_RDONLY)), NULL, 10);
}

ATTEMPT(try_ip_options)
{
	return setsockopt(must(socket(AF_INET, SOCK_DGRAM, 0)), IPPROTO_IP, IP_OPTIONS, "\1\1\1\1", 4);
}

/* The same options, for one datagram. */
ATTEMPT(try_udp_options)
{
	struct target target = inet_target(operands, SOCK_DGRAM);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(4)];
	} control = {{.cmsg_len = CMSG_LEN(4), .cmsg_level = IPPROTO_IP, .cmsg_type = IP_RETOPTS}};
	struct msghdr message = {.msg_name = target.address,
				 .msg_namelen = target.size,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};

	memset(CMSG_DATA(&control.header), 1, 4);
	return sendmsg(target.socket, &message, 0);
}

static long bound(char **operands, int type)
{
	struct target target = inet_target(operands, type);

	return bind(target.socket, target.address, target.size) < 0 ? -1 : target.socket;
}

ATTEMPT(try_listen)
{
	return listen(must(bound(operands, SOCK_STREAM)), 1);
}

ATTEMPT(try_uring_listen)
{
	return through_io_uring(
		&(struct io_uring_sqe){.opcode = URING_LISTEN, .fd = must(bound(operands, SOCK_STREAM)), .len = 1});
}

ATTEMPT(try_listen_unbound)
{
	return listen(must(socket(AF_INET, SOCK_STREAM, 0)), 1);
}

ATTEMPT(try_udp_bind)
{
	return bound(operands, SOCK_DGRAM);
}

ATTEMPT(try_socket)
{
	return socket((int)number(operands[0]), (int)number(operands[1]), (int)number(operands[2]));
}

ATTEMPT(try_socketpair)
{
	return socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0});
}

/* The kernel gives each end a name of its own as it first sends. */
ATTEMPT(try_credentials_pair)
{
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	for (int end = 0; end < 2; end++)
		must(setsockopt(ends[end], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
	for (int turn = 0; turn < 4; turn++)
		if (send(ends[turn % 2], "x", 1, 0) < 0)
			return -1;
	return 0;
}

ATTEMPT(try_uring_socket)
{
	return through_io_uring(
		&(struct io_uring_sqe){.opcode = URING_SOCKET, .fd = (int)number(operands[0]), .off = SOCK_DGRAM});
}

static struct target unix_target(const char *path, int type)
{
	static struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (*path == '@')
		*address.sun_path = 0;
	return (struct target){must(socket(AF_UNIX, type, 0)), (struct sockaddr *)&address,
			       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path))};
}

ATTEMPT(try_unix)
{
	struct target target = unix_target(operands[0], SOCK_STREAM);

	return connect(target.socket, target.address, target.size);
}

ATTEMPT(try_unix_send)
{
	struct target target = unix_target(operands[0], SOCK_DGRAM);

	return sendto(target.socket, "x", 1, MSG_DONTWAIT, target.address, target.size);
}

static void serve_unix(const char *path, int type)
{
	struct target target = unix_target(path, type);

	unlink(path);
	must(bind(target.socket, target.address, target.size));
	listen(target.socket, 100);
}

ATTEMPT(try_unix_own)
{
	serve_unix(operands[0], SOCK_STREAM);
	return try_unix(operands);
}

ATTEMPT(try_unix_own_send)
{
	serve_unix(operands[0], SOCK_DGRAM);
	return try_unix_send(operands);
}

ATTEMPT(try_unix_bind)
{
	struct target target = unix_target(operands[0], SOCK_STREAM);

	return bind(target.socket, target.address, target.size);
}

ATTEMPT(try_unix_serve)
{
	serve_unix(operands[0], strcmp(operands[1], "dgram") == 0 ? SOCK_DGRAM : SOCK_STREAM);
	return linger();
}

const struct attempt network_attempts[] = {
	{"tcp", "HOST PORT", try_tcp},
	{"uring-tcp", "HOST PORT", try_uring_tcp},
	{"fast-open", "HOST PORT", try_fast_open},
	{"udp", "HOST PORT", try_udp},
	{"udp-unspecified", "HOST PORT", try_udp_unspecified},
	{"udp-corked", "HOST PORT", try_udp_corked},
	{"udp-connect", "HOST PORT", try_udp_connect},
	{"udp-write", "HOST PORT", try_udp_write},
	{"udp-sendfile", "HOST PORT", try_udp_sendfile},
	{"ip-options", "", try_ip_options},
	{"udp-options", "HOST PORT", try_udp_options},
	{"listen", "HOST PORT", try_listen},
	{"uring-listen", "HOST PORT", try_uring_listen},
	{"listen-unbound", "", try_listen_unbound},
	{"udp-bind", "HOST PORT", try_udp_bind},
	{"socket", "FAMILY TYPE PROTOCOL", try_socket},
	{"socketpair", "", try_socketpair},
	{"credentials-pair", "", try_credentials_pair},
	{"uring-socket", "FAMILY", try_uring_socket},
	{"unix", "PATH", try_unix},
	{"unix-send", "PATH", try_unix_send},
	{"unix-own", "PATH", try_unix_own},
	{"unix-own-send", "PATH", try_unix_own_send},
	{"unix-bind", "PATH", try_unix_bind},
	{"unix-serve", "PATH stream|dgram", try_unix_serve},
	{0},
};
