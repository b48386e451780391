/* Waiting for others to connect or send: listen. */
#include "endpoints.h"

/* A socket that was never bound has port 0 here, which only rules without ports match. */
SEC("lsm/socket_listen")
int BPF_PROG(krsi_listen, struct socket *socket)
{
	__u32 slot = current_slot();
	struct endpoint endpoint = {};
	struct sock *sk;

	if (!watching(slot, KRSI_OP_LISTEN, KRSI_ALL_CHOICES) || !(sk = socket->sk) || !is_users_ip_socket(sk) ||
	    sk->__sk_common.skc_state == TCP_LISTEN)
		return 0;
	endpoint.family = sk->__sk_common.skc_family;
	endpoint.port = bpf_htons(sk->__sk_common.skc_num);
	endpoint.ipv4 = sk->__sk_common.skc_rcv_saddr;
	if (endpoint.family == AF_INET6)
		bpf_core_read(endpoint.ipv6, sizeof(endpoint.ipv6), &sk->__sk_common.skc_v6_rcv_saddr);

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_LISTEN, protocol_of(sk));
	return refuse_with(judge_endpoint(&check, &endpoint));
}

/* A datagram socket listens once it is bound to a port of its choosing. */
SEC("lsm/socket_bind")
int BPF_PROG(krsi_bind, struct socket *socket, void *address)
{
	struct endpoint endpoint = {};
	struct sock *sk;
	__u32 slot;

	if (socket->type == SOCK_STREAM)
		return 0;
	slot = current_slot();
	if (!watching(slot, KRSI_OP_LISTEN, KRSI_ALL_CHOICES) || !(sk = socket->sk) || !is_users_ip_socket(sk))
		return 0;
	read_endpoint(&endpoint, sk->__sk_common.skc_family, address);
	if (!endpoint.port)
		return 0;

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_LISTEN, protocol_of(sk));
	return refuse_with(judge_endpoint(&check, &endpoint));
}
