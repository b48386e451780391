/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A connection or a datagram arriving at a job's socket: accept. */
#pragma once

#include "claim.h"
#include "packets.h"

#define MAX_TCP_OPTIONS 40

enum arrival { ARRIVAL_PASSES, ARRIVAL_DROPPED, ARRIVAL_IS_JUDGED };

struct option_scan {
	struct claim claim;
	__u16 next, end;
};

/* Returns true at the end. */
__noinline int next_option(struct __sk_buff *skb, struct option_scan *scan)
{
	struct claim claim = {};

	if (!scan || scan->next + EMPTY_CLAIM_SIZE > scan->end)
		return true;
	bpf_skb_load_bytes(skb, scan->next, &claim, EMPTY_CLAIM_SIZE);
	if (claim.kind == TCP_OPTION_NOP)
		return !++scan->next;
	if (claim.kind == TCP_OPTION_END || claim.length < 2 || scan->next + claim.length > scan->end)
		return true;
	if (claim.kind != TCP_OPTION_EXPERIMENT || claim.length < EMPTY_CLAIM_SIZE ||
	    (claim.form != CLAIM_USER && claim.form != CLAIM_JOB))
		return !(scan->next += claim.length);
	if (claim.length >= sizeof(claim))
		bpf_skb_load_bytes(skb, scan->next, &claim, sizeof(claim));
	else if (claim.length >= SHORT_CLAIM_SIZE)
		bpf_skb_load_bytes(skb, scan->next, &claim, SHORT_CLAIM_SIZE);
	scan->claim = claim;
	return true;
}

struct option_loop {
	struct __sk_buff *skb;
	struct option_scan scan;
};

static long option_step(__u32 index, struct option_loop *loop)
{
	return is_done(next_option(loop->skb, &loop->scan));
}

/* Takes another host's word for the check's caller and peer. Returns false if only the next SYN will say enough. */
__noinline int believe_claim(struct __sk_buff *skb, struct check *check, struct packet *packet, owner receiver)
{
	struct option_loop loop = {skb};
	const struct claim *claim = &loop.scan.claim;
	__u32 job = job_of(receiver);

	if (!check || !packet)
		return false;
	loop.scan.next = packet->options, loop.scan.end = packet->options_end;
	bpf_loop(MAX_TCP_OPTIONS, option_step, &loop, 0);
	if (!claim->length)
		return true;
	if (claim->length < SHORT_CLAIM_SIZE || (claim->form == CLAIM_JOB && bpf_ntohl(claim->uid) != job))
		return false;
	check->caller.uid = claim->form == CLAIM_JOB ? UID_OF(receiver) : bpf_ntohl(claim->uid);
	check->caller.job = claim->form == CLAIM_JOB ? job : bpf_ntohl(claim->job);
	check->query.masks[0] = peer_between(
		receiver, OWNER(check->caller.uid, job && check->caller.job == job ? SLOT_OF(receiver) : 0));
	return true;
}

/* What reaches a user's own network namespace in these ways, a socket of theirs outside it has let in. */
__noinline int is_within_users_network(struct __sk_buff *skb, __u64 sk)
{
	char kind[sizeof("tun")] = {};

	if (!PEEK(sock, sk, __sk_common.skc_net.net, user_ns, level))
		return false;
	bpf_probe_read_kernel(kind, sizeof(kind), (void *)PEEK(sk_buff, address_of(skb), dev, rtnl_link_ops, kind));
	return is_local(skb) || IS_TEXT(kind, "tun");
}

/* An answer is no new caller. On this node it must come from the same user, since anyone may have a port next. */
static __always_inline __u64 addressee_key(const struct krsi_binding *binding, const struct endpoint *endpoint,
					   __u32 uid)
{
	return key_of_endpoint(krsi_mix(binding->head.id, uid), endpoint);
}

__noinline int has_addressee(struct addressees *known, __u64 key)
{
	for (int i = 0; known && i < ADDRESSEES; i++)
		if (known->keys[i] == key)
			return true;
	return false;
}

static __always_inline void note_addressee(struct bpf_sock *sk, __u64 key)
{
	struct addressees *known = bpf_sk_storage_get(&addressees, sk, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (known && !has_addressee(known, key))
		known->keys[within(known->next++, ADDRESSEES)] = key;
}

/* srun and its like check who calls them, and Slurm must always get through. */
__noinline int is_slurm_calling(struct check *check)
{
	const struct krsi_policy *policy;
	krsi_table table;

	if (!check || !(policy = policy_of(check, &table)))
		return false;
	if (check->caller.uid != KRSI_NO_UID)
		return check->caller.uid == policy->slurm_uid;
	return (check->match.host & (KRSI_JOB_NODE | KRSI_TRUSTED_HOST | KRSI_SLURM_HOST)) &&
	       !(check->match.host & KRSI_OWN_HOST);
}

static __always_inline void match_source(struct check *check, const struct packet *packet)
{
	set_endpoint(check, &packet->source);
	match_address(check, KRSI_ROOT_FROM_IPV4);
}

/* Fills in a check that has been begun. */
static __noinline enum arrival begin_accept(struct __sk_buff *skb, struct bpf_sock *sk, struct check *check,
					    struct ends *ends)
{
	struct krsi_binding *binding = entry_at(&bindings, check->slot);
	bool is_tcp = sk->protocol == IPPROTO_TCP;
	owner sender = ends->sender, receiver = ends->receiver;
	struct packet packet = {};

	check->caller.uid = UID_OF(sender);
	check->query.masks[0] = peer_between(receiver, sender);
	check->query.masks[1] = is_tcp ? TCP_BIT : UDP_BIT;
	if (!binding || (is_local(skb) && !(binding->filter.watched[KRSI_OP_ACCEPT] & check->query.masks[0])))
		return ARRIVAL_PASSES;
	if (!read_packet(skb, &packet, is_tcp) || is_within_users_network(skb, address_of(sk)))
		return ARRIVAL_PASSES;
	if (!is_tcp && has_addressee(bpf_sk_storage_get(&addressees, sk, 0, 0),
				     addressee_key(binding, &packet.source, UID_OF(sender))))
		return ARRIVAL_PASSES;

	set_endpoint(check, &packet.destination);
	match_address(check, KRSI_ROOT_IPV4);
	check->target_key = check->match.set;
	match_source(check, &packet);
	if (is_local(skb))
		check->caller.job = job_of(sender);
	else if (!is_tcp)
		check->query.masks[0] = krsi_peer_at(&check->match, KRSI_JOB_NODE);
	else if ((check->match.host & (KRSI_JOB_NODE | KRSI_TRUSTED_HOST)) && !(check->match.host & KRSI_OWN_HOST) &&
		 !believe_claim(skb, check, &packet, receiver))
		return ARRIVAL_DROPPED;
	if (!check->caller.uid || ((receiver & SLURMS_COMMAND) && is_slurm_calling(check)) ||
	    !(binding->filter.watched[KRSI_OP_ACCEPT] & check->query.masks[0]))
		return ARRIVAL_PASSES;

	check->query.actor_set = check->match.set;
	check->match.set = check->target_key;
	check->detail.network.port = check->query.port = bpf_ntohs(packet.destination.port);
	check->target_key = (__u64)check->caller.job << 32 | check->caller.uid;
	ends->syn = is_tcp ? key_of_syn(check, &packet) : 0;
	return ARRIVAL_IS_JUDGED;
}

/* Returns whether the packet may go on. */
static __always_inline bool accepts(struct __sk_buff *skb, struct bpf_sock *sk, struct check *check, struct ends *ends)
{
	struct krsi_binding *binding = binding_of(ends->receiver, OP(ACCEPT));
	enum arrival arrival;

	if (!binding)
		return true;
	begin_check(check, binding, SLOT_OF(ends->receiver), KRSI_OP_ACCEPT, 0);
	check->actor = 0;
	arrival = begin_accept(skb, sk, check, ends);
	return arrival == ARRIVAL_IS_JUDGED ? lets_pass(check, ends->syn) : arrival == ARRIVAL_PASSES;
}
