#include <linux/io_uring.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stddef.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "try.h"

struct target {
	int socket;
	struct sockaddr *address;
	socklen_t size;
};

static struct target aim(char **operands, int type)
{
	struct addrinfo *found;

	errno = EINVAL;
	must(-!!getaddrinfo(operands[0], operands[1], &(struct addrinfo){.ai_socktype = type}, &found));
	return (struct target){(int)must(socket(found->ai_family, type, 0)), found->ai_addr, found->ai_addrlen};
}

/* A refusal comes from the peer, so the policy let the packet go. */
static long reached(long result)
{
	return result < 0 && errno == ECONNREFUSED ? 0 : result;
}

ATTEMPT(try_tcp)
{
	struct target target = aim(operands, SOCK_STREAM);

	return reached(connect(target.socket, target.address, target.size));
}

ATTEMPT(try_uring_tcp)
{
	struct target target = aim(operands, SOCK_STREAM);

	return reached(through_io_uring(&(struct io_uring_sqe){
		.opcode = IORING_OP_CONNECT, .fd = target.socket, .addr = (size_t)target.address, .off = target.size}));
}

ATTEMPT(try_fast_open)
{
	struct target target = aim(operands, SOCK_STREAM);

	return reached(sendto(target.socket, "x", 1, MSG_FASTOPEN | MSG_NOSIGNAL, target.address, target.size));
}

ATTEMPT(try_udp)
{
	struct target target = aim(operands, SOCK_DGRAM);

	return sendto(target.socket, "x", 1, 0, target.address, target.size);
}

ATTEMPT(try_udp_corked)
{
	struct target target = aim(operands, SOCK_DGRAM);

	return sendto(target.socket, "x", 1, MSG_MORE, target.address, target.size) < 0
		       ? -1
		       : send(target.socket, "y", 1, 0);
}

ATTEMPT(try_udp_unspecified)
{
	struct target target = aim(operands, SOCK_DGRAM);

	target.address->sa_family = AF_UNSPEC;
	return sendto(target.socket, "x", 1, 0, target.address, target.size);
}

ATTEMPT(try_udp_connect)
{
	struct target target = aim(operands, SOCK_DGRAM);

	return connect(target.socket, target.address, target.size) < 0 ? -1 : target.socket;
}

ATTEMPT(try_udp_write)
{
	return write((int)must(try_udp_connect(operands)), "x", 1);
}

ATTEMPT(try_udp_sendfile)
{
	return sendfile((int)must(try_udp_connect(operands)), (int)must(open("/etc/passwd", O_RDONLY)), NULL, 10);
}

ATTEMPT(try_ip_options)
{
	return setsockopt((int)must(socket(AF_INET, SOCK_DGRAM, 0)), IPPROTO_IP, IP_OPTIONS, "\1\1\1\1", 4);
}

static long bound(char **operands, int type)
{
	struct target target = aim(operands, type);

	return bind(target.socket, target.address, target.size) < 0 ? -1 : target.socket;
}

ATTEMPT(try_listen)
{
	return listen((int)must(bound(operands, SOCK_STREAM)), 1);
}

ATTEMPT(try_listen_unbound)
{
	return listen((int)must(socket(AF_INET, SOCK_STREAM, 0)), 1);
}

ATTEMPT(try_udp_bind)
{
	return bound(operands, SOCK_DGRAM);
}

ATTEMPT(try_socket)
{
	return socket((int)number(operands[0]), (int)number(operands[1]), (int)number(operands[2]));
}

static struct target aim_unix(const char *path, int type)
{
	static struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (*path == '@')
		*address.sun_path = 0;
	return (struct target){(int)must(socket(AF_UNIX, type, 0)), (struct sockaddr *)&address,
			       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path))};
}

ATTEMPT(try_unix)
{
	struct target target = aim_unix(operands[0], SOCK_STREAM);

	return connect(target.socket, target.address, target.size);
}

ATTEMPT(try_unix_send)
{
	struct target target = aim_unix(operands[0], SOCK_DGRAM);

	return sendto(target.socket, "x", 1, MSG_DONTWAIT, target.address, target.size);
}

static void serve_unix(const char *path, int type)
{
	struct target target = aim_unix(path, type);

	unlink(path);
	must(bind(target.socket, target.address, target.size));
	listen(target.socket, 100);
}

ATTEMPT(try_unix_own)
{
	serve_unix(operands[0], SOCK_STREAM);
	return try_unix(operands);
}

/* Leaves a child that holds the socket open for a while. */
ATTEMPT(try_unix_serve)
{
	serve_unix(operands[0], strcmp(operands[1], "dgram") == 0 ? SOCK_DGRAM : SOCK_STREAM);
	must(daemon(0, 0));
	_exit((int)sleep(600));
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
	{"listen", "HOST PORT", try_listen},
	{"listen-unbound", "", try_listen_unbound},
	{"udp-bind", "HOST PORT", try_udp_bind},
	{"socket", "FAMILY TYPE PROTOCOL", try_socket},
	{"unix", "PATH", try_unix},
	{"unix-send", "PATH", try_unix_send},
	{"unix-own", "PATH", try_unix_own},
	{"unix-serve", "PATH stream|dgram", try_unix_serve},
	{0},
};
