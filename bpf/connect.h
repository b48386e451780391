/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * connect, under rules that ask for its peer, to a port of this node. It is judged as it is sent, by who has the port
 * then, so that the program gets an error. The packet may reach another socket, so it is judged again as it arrives.
 */
#pragma once

#include "packets.h"

/* Where nobody has the port, only a rule that would deny the job's own does. */
static __always_inline void set_peer(struct check *check, owner sender, owner receiver)
{
	check->query.masks[1] = receiver == NO_OWNER ? KRSI_OWN_JOB : peer_between(sender, receiver);
}

/* Returns whether any rule might deny or audit it. */
static __always_inline bool begin_connect(struct check *check, const struct krsi_binding *binding, owner sender,
					  bool is_tcp, const struct endpoint *destination)
{
	begin_check(check, binding, SLOT_OF(sender), KRSI_OP_CONNECT, is_tcp ? TCP_BIT : UDP_BIT);
	set_endpoint(check, destination);
	match_address(check, KRSI_ROOT_IPV4);
	return krsi_is_watched(&check->match, KRSI_OP_CONNECT, check->query.port);
}

/* For a check that has been made once. The actor is not known now, so whatever a program may do is allowed. */
__noinline int make_second(struct check *check)
{
	const struct krsi_policy *policy;
	krsi_table table;

	if (!check || !(policy = policy_of(check, &table)))
		return 0;
	check->actor = 0;
	check->only_denials = true;
	check->query.actor_set = policy->roots[KRSI_ROOT_ANY_PROGRAM].set;
	return 0;
}

static __noinline bool begin_local_connect(struct bpf_sock_addr *context, struct check *check,
					   const struct endpoint *destination)
{
	owner sender = current_owner();
	struct krsi_binding *binding = binding_of(sender, KRSI_NEEDS_PEERS);
	struct bpf_sock_tuple tuple = {};
	struct packet packet = {};

	if (!binding)
		return false;
	if (!begin_connect(check, binding, sender, true, destination) || !awaits_peer(check))
		return false;
	packet.destination = (struct endpoint){
		check->detail.network.version == 4 ? AF_INET : AF_INET6,
		destination->port,
		bpf_htonl(check->detail.network.high >> 32),
		{bpf_cpu_to_be64(check->detail.network.high), bpf_cpu_to_be64(check->detail.network.low)}};
	set_peer(check, sender,
		 owner_of_found(
			 bpf_sk_lookup_tcp(context, &tuple, fill_tuple(&tuple, &packet), BPF_F_CURRENT_NETNS, 0)));
	return true;
}

static __always_inline int on_tcp_connect(struct bpf_sock_addr *context, const struct endpoint *destination)
{
	struct krsi_binding *binding;
	struct check check = {};
	__u32 error;

	if (context->protocol != IPPROTO_TCP || is_kernels(address_of(context->sk)) ||
	    !begin_local_connect(context, &check, destination) || !(binding = entry_at(&bindings, check.slot)) ||
	    !(error = judge(&check, binding)))
		return CGROUP_PASS;
	bpf_set_retval(refuse_with(error));
	return CGROUP_DROP;
}

/* Returns whether there is a check to judge. NAT may have sent the packet to a host that no other hook saw. */
static __noinline bool begin_departure(struct __sk_buff *skb, struct check *check, owner sender, bool is_tcp)
{
	struct krsi_binding *binding = binding_of(sender, KRSI_NEEDS_PEERS);
	struct packet packet = {};

	if (!binding || (is_tcp && is_local(skb)) || !read_packet(skb, &packet, is_tcp) ||
	    !begin_connect(check, binding, sender, is_tcp, &packet.destination))
		return false;
	if (is_local(skb))
		set_peer(check, sender, receiver_of(skb, &packet));
	else
		check->query.masks[1] = krsi_peer_at(&check->match, KRSI_JOB_HOST);
	if (is_tcp || !awaits_peer(check))
		make_second(check);
	return true;
}

static __noinline bool begin_arrival(struct __sk_buff *skb, struct check *check, struct ends *ends, bool is_tcp)
{
	struct krsi_binding *binding = binding_of(ends->sender, KRSI_NEEDS_PEERS);
	struct packet packet = {};

	if (!binding || !read_packet(skb, &packet, is_tcp) ||
	    !begin_connect(check, binding, ends->sender, is_tcp, &packet.destination))
		return false;
	set_peer(check, ends->sender, ends->receiver);
	make_second(check);
	ends->syn = is_tcp ? key_of_syn(check, &packet) : 0;
	return true;
}
