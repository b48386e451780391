/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making a socket, and sending from it: socket and connect. */
#include "endpoints.h"

/* A way to send that no hook can follow: any connect rule that could deny, does. `generation` is 0, or an earlier
 * check's. */
static __always_inline int on_hidden_route(__u32 slot, __u64 protocol, __u32 generation)
{
	struct krsi_binding *binding = watching(slot, KRSI_OP_CONNECT, protocol);
	struct check check;

	if (!binding)
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_CONNECT, protocol);
	check.generation = generation ?: check.generation;
	match_root(&check, KRSI_ROOT_UNKNOWN);
	check.query.port = KRSI_ANY_PORT;
	if (binding->filter.needs & KRSI_NEEDS_PEERS)
		check.query.masks[1] = KRSI_BIT(KRSI_PEER_OUTSIDE);
	return refuse_with(judge(&check, binding));
}

static __always_inline bool sets_route(int level, int name)
{
	if (level == IPPROTO_IP)
		return name == IP_OPTIONS || name == IP_RETOPTS;
	return level == IPPROTO_IPV6 && (name == IPV6_RTHDR || name == IPV6_2292RTHDR || name == IPV6_2292PKTOPTIONS);
}

struct control_scan {
	__u64 next, end;
	__u64 sets_route;
};

static long scan_control(__u32 index, struct control_scan *scan)
{
	struct {
		__u64 length;
		int level, type;
	} header = {};

	if (scan->next + sizeof(header) > scan->end)
		return 1;
	bpf_probe_read_kernel(&header, sizeof(header), (void *)scan->next);
	scan->next += (header.length + 7) & ~7ULL;
	scan->sets_route = sets_route(header.level, header.type);
	return scan->sets_route || header.length < sizeof(header);
}

__noinline int controls_route(__u64 message)
{
	struct control_scan scan = {PEEK(msghdr, message, msg_control), .sets_route = unknown_zero(&message)};

	scan.end = scan.next + PEEK(msghdr, message, msg_controllen);
	bpf_loop(MAX_CONTROL_MESSAGES, scan_control, &scan, 0);
	return scan.sets_route;
}

/* A datagram socket's connect() sends nothing; programs use it to learn their own address. */
HOOK(krsi_connect, socket_connect, ("int(socket*, sockaddr*, int)", OP(CONNECT)), struct socket *socket,
     struct sockaddr *address)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = binding_needing(slot, OP(CONNECT));
	struct endpoint endpoint = {};
	struct sock *sk;

	if (!binding || (socket->type != SOCK_STREAM && socket->type != SOCK_SEQPACKET) || !(sk = sock_of(socket)))
		return 0;
	if (address->sa_family == AF_INET)
		bpf_probe_read_kernel(&endpoint, IPV4_ENDPOINT_SIZE, address);
	else if (address->sa_family == AF_INET6)
		bpf_probe_read_kernel(&endpoint, sizeof(endpoint), address);
	else
		return 0;
	return on_endpoint(binding, slot, sk, &endpoint);
}

HOOK(krsi_send, socket_sendmsg, ("int(socket*, msghdr*, int)", OP(CONNECT)), struct socket *socket,
     struct msghdr *message)
{
	struct endpoint endpoint = {};
	struct krsi_binding *binding;
	struct sock *sk;
	const void *name;
	bool addressed;
	__u16 family;
	__u32 slot;

	if (socket->type == SOCK_STREAM && !(message->msg_flags & MSG_FASTOPEN))
		return 0;
	slot = current_slot();
	if (!(binding = binding_needing(slot, OP(CONNECT))) || !(sk = sock_of(socket)))
		return 0;
	family = sk->__sk_common.skc_family;
	if (family != AF_INET && family != AF_INET6)
		return 0;
	if (message->msg_controllen && is_users_ip_socket(sk) && controls_route(address_of(message)))
		return on_hidden_route(slot, protocol_of(sk), 0);

	name = message->msg_name;
	addressed = name && message->msg_namelen;
	/* To UDP over IPv6, an address of AF_UNSPEC means the connected peer. */
	if (addressed && family == AF_INET6 && protocol_of(sk) == KRSI_BIT(KRSI_PROTOCOL_UDP)) {
		bpf_probe_read_kernel(&endpoint.family, sizeof(endpoint.family), name);
		addressed = endpoint.family != AF_UNSPEC;
	}
	if (addressed)
		read_endpoint(&endpoint, family, name);
	else if (is_connected(sk))
		read_peer(&endpoint, sk);
	else if (protocol_of(sk) == KRSI_BIT(KRSI_PROTOCOL_UDP) && PEEK(udp_sock, address_of(sk), pending))
		return 0; /* more of a corked datagram, whose first part was judged */
	else		  /* as the kernel would, but before a racing connect() */
		return socket->type == SOCK_STREAM || !is_users_ip_socket(sk) ? 0 : -EDESTADDRREQ;
	return on_endpoint(binding, slot, sk, &endpoint);
}

/* Until 6.5, sendfile() and splice() to a connected UDP socket pass no send hook. */
HOOK(krsi_splice, file_permission, ("int(file*, int)", OP(CONNECT), .only_with = "proto_ops.sendpage"),
     struct file *file, int mask)
{
	struct endpoint endpoint = {.family = AF_INET};
	struct krsi_binding *binding;
	__u64 socket, sk, protocol;
	struct check check;
	__u32 slot;

	if (!(mask & MAY_WRITE) || (UNTRUSTED(file, file)->f_inode->i_mode & S_IFMT) != S_IFSOCK ||
	    !(slot = current_slot()))
		return 0;
	socket = PEEK(file, address_of(file), private_data);
	if (PEEK(socket, socket, type) == SOCK_STREAM ||
	    !(binding = watching(slot, KRSI_OP_CONNECT, KRSI_BIT(KRSI_PROTOCOL_UDP))))
		return 0;
	sk = PEEK(socket, socket, sk);
	protocol = PEEK(sock, sk, sk_protocol);
	if ((protocol != IPPROTO_UDP && protocol != IPPROTO_UDPLITE) ||
	    PEEK(sock, sk, __sk_common.skc_family) != AF_INET ||
	    PEEK(sock, sk, __sk_common.skc_state) != TCP_ESTABLISHED)
		return 0;
	endpoint.port = PEEK(sock, sk, __sk_common.skc_dport);
	endpoint.ipv4 = PEEK(sock, sk, __sk_common.skc_daddr);

	begin_check(&check, binding, slot, KRSI_OP_CONNECT, KRSI_BIT(KRSI_PROTOCOL_UDP));
	check.only_denials = true; /* write() comes this way too, and then to the send hook */
	return refuse_with(judge_endpoint(&check, binding, &endpoint));
}

HOOK(krsi_route, socket_setsockopt, ("int(socket*, int, int)", OP(CONNECT)), struct socket *socket, int level, int name)
{
	struct sock *sk;

	if (!sets_route(level, name) || !(sk = sock_of(socket)) || !is_users_ip_socket(sk))
		return 0;
	return on_hidden_route(current_slot(), protocol_of(sk), 0);
}

/* These protocols open further paths from inside the kernel. */
static __always_inline bool hides_route(int family, int type, int protocol)
{
	if (family == AF_INET || family == AF_INET6)
		return protocol == IPPROTO_SCTP || protocol == IPPROTO_MPTCP || protocol == IPPROTO_SMC ||
		       type == SOCK_SEQPACKET;
	return family == AF_RDS || family == AF_SMC || family == AF_TIPC || family == AF_RXRPC;
}

static __always_inline int on_socket(__u32 slot, int family, __u32 *generation)
{
	struct krsi_binding *binding = watching(slot, KRSI_OP_SOCKET, KRSI_BIT(family & 63));
	struct check check;

	if (!binding)
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_SOCKET, KRSI_BIT(family & 63));
	*generation = check.generation;
	return refuse_with(judge_nameless(&check, binding));
}

HOOK(krsi_socket, socket_create, ("int(int, int, int, int)", OP(CONNECT) | OP(SOCKET)), int family, int type,
     int protocol, int for_kernel)
{
	__u32 slot = for_kernel ? 0 : current_slot(), generation = 0;
	int result = on_socket(slot, family, &generation);

	if (result || !slot || !hides_route(family, type, protocol))
		return refuse_with(-result);
	return on_hidden_route(slot,
			       KRSI_BIT(family == AF_SMC || protocol == IPPROTO_SMC || protocol == IPPROTO_MPTCP
						? KRSI_PROTOCOL_TCP
						: KRSI_PROTOCOL_OTHER),
			       generation);
}
