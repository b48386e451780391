/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waiting for others to connect or send: listen. */
#include "endpoints.h"

/* A socket that was never bound has port 0 here, which only rules without ports match. */
HOOK(krsi_listen, socket_listen, ("int(socket*, int)", OP(LISTEN)), struct socket *socket)
{
	__u32 slot = current_slot();
	struct endpoint endpoint = {};
	struct krsi_binding *binding;
	struct check check;
	struct sock *sk;

	if (!(binding = binding_needing(slot, OP(LISTEN))) || !(sk = sock_of(socket)) || !is_users_ip_socket(sk) ||
	    sk->__sk_common.skc_state == TCP_LISTEN)
		return 0;
	endpoint.family = sk->__sk_common.skc_family;
	endpoint.port = bpf_htons(sk->__sk_common.skc_num);
	endpoint.ipv4 = sk->__sk_common.skc_rcv_saddr;
	if (endpoint.family == AF_INET6)
		bpf_core_read(endpoint.ipv6, sizeof(endpoint.ipv6), &sk->__sk_common.skc_v6_rcv_saddr);

	begin_check(&check, binding, slot, KRSI_OP_LISTEN, protocol_of(sk));
	return refuse_with(judge_endpoint(&check, binding, &endpoint));
}

/* A datagram socket listens once it is bound to a port of its choosing. */
HOOK(krsi_bind, socket_bind, ("int(socket*, sockaddr*, int)", OP(LISTEN)), struct socket *socket, void *address)
{
	struct endpoint endpoint = {};
	struct krsi_binding *binding;
	struct check check;
	struct sock *sk;
	__u32 slot;

	if (socket->type == SOCK_STREAM)
		return 0;
	slot = current_slot();
	if (!(binding = binding_needing(slot, OP(LISTEN))) || !(sk = sock_of(socket)) || !is_users_ip_socket(sk))
		return 0;
	read_endpoint(&endpoint, sk->__sk_common.skc_family, address);
	if (!endpoint.port)
		return 0;

	begin_check(&check, binding, slot, KRSI_OP_LISTEN, protocol_of(sk));
	return refuse_with(judge_endpoint(&check, binding, &endpoint));
}
