/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who is at the other end: accept, and connect's peer. No LSM hook can look a socket up, or see who sent a packet, so
 * these are on the root cgroup. Every packet passes them, and most leave at their first test.
 */
#include "accept.h"
#include "connect.h"

#define PACKETS (OP(ACCEPT) | KRSI_NEEDS_PEERS)

static __noinline void note_answer_due(struct __sk_buff *skb, struct bpf_sock *sk, owner sender)
{
	struct krsi_binding *binding = binding_of(sender, OP(ACCEPT));
	struct packet packet = {};

	if (binding && read_packet(skb, &packet, false))
		note_addressee(sk, addressee_key(binding, &packet.destination,
						 is_local(skb) ? UID_OF(receiver_of(skb, &packet)) : KRSI_NO_UID));
}

CGROUP_HOOK(krsi_egress, "cgroup_skb/egress", PACKETS, struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct krsi_binding *binding;
	struct check check;
	owner sender;

	if (!sk || !(sk = bpf_sk_fullsock(sk)) || (sk->type == SOCK_STREAM && sk->state != TCP_SYN_SENT) ||
	    !is_judged(sk))
		return CGROUP_PASS;
	/* A user's datagram leaves in the call that sends it, and the job may only have been handed the socket. */
	sender = sk->type == SOCK_DGRAM && !is_kernels(address_of(sk)) ? current_owner() : NO_OWNER;
	if (sender == NO_OWNER)
		sender = owner_of(sk);
	if (is_local(skb))
		note_sender(skb, sender);
	if (!binding_of(sender, PACKETS) || is_kernels(address_of(sk)))
		return CGROUP_PASS;
	if (sk->state == TCP_CLOSE)
		note_answer_due(skb, sk, sender);
	__builtin_memset(&check, 0, sizeof(check));
	if (!begin_departure(skb, &check, sender, sk->type == SOCK_STREAM) ||
	    !(binding = entry_at(&bindings, check.slot)))
		return CGROUP_PASS;
	return (check.actor ? judge(&check, binding) : apply_rules(&check)) ? CGROUP_DROP : CGROUP_PASS;
}

/* A socket that has a peer hears from no other, so it isn't judged. */
CGROUP_HOOK(krsi_ingress, "cgroup_skb/ingress", PACKETS, struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct check check;
	struct ends ends;

	if (!sk || (sk->state != TCP_LISTEN && sk->state != TCP_CLOSE) || !(sk = bpf_sk_fullsock(sk)) ||
	    !is_judged(sk) || (sk->type == SOCK_STREAM && !is_syn(skb)))
		return CGROUP_PASS;
	ends = (struct ends){sender_of(skb), owner_of(sk)};
	if (ends.sender == LOST_SENDER)
		return drop_from_lost_sender();
	__builtin_memset(&check, 0, sizeof(check));
	if (begin_arrival(skb, &check, &ends, sk->type == SOCK_STREAM) && !lets_pass(&check, ends.syn))
		return CGROUP_DROP;
	return accepts(skb, sk, &check, &ends) ? CGROUP_PASS : CGROUP_DROP;
}

CGROUP_HOOK(krsi_connect4, "cgroup/connect4", KRSI_NEEDS_PEERS, struct bpf_sock_addr *context)
{
	return on_tcp_connect(context, &(struct endpoint){AF_INET, context->user_port, context->user_ip4});
}

CGROUP_HOOK(krsi_connect6, "cgroup/connect6", KRSI_NEEDS_PEERS, struct bpf_sock_addr *context)
{
	struct endpoint destination = {AF_INET6, context->user_port};

	read_ipv6(&destination, context->user_ip6);
	return on_tcp_connect(context, &destination);
}
