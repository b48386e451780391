/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SYN or a datagram, as a cgroup program sees it, and who sent it on this node. */
#pragma once

#include "endpoints.h"
#include "owners.h"

#define LOOPBACK_INDEX 1
#define TCP_FLAG_SYN 0x02
#define TCP_FLAG_ACK 0x10
#define TCP_FLAGS_OFFSET 13
#define TCP_HEADER_SIZE 20

struct packet {
	struct endpoint source, destination;
	__u32 sequence;
	__u16 options, options_end; /* offsets; 0 in a datagram */
};

struct ends {
	owner sender, receiver;
	__u32 syn; /* see key_of_syn(); 0 for a datagram */
};

/* From the network header, where a cgroup program's view begins. */
static __always_inline __u16 transport_offset(struct __sk_buff *skb)
{
	return PEEK(sk_buff, address_of(skb), transport_header) - PEEK(sk_buff, address_of(skb), network_header);
}

__noinline int is_syn(struct __sk_buff *skb)
{
	__u8 flags = 0;

	bpf_skb_load_bytes(skb, transport_offset(skb) + TCP_FLAGS_OFFSET, &flags, sizeof(flags));
	return (flags & (TCP_FLAG_SYN | TCP_FLAG_ACK)) == TCP_FLAG_SYN;
}

__noinline int read_packet(struct __sk_buff *skb, struct packet *packet, bool is_tcp)
{
	__u16 start = transport_offset(skb);
	struct {
		__be16 source, destination;
		__u32 sequence, acknowledged;
		__u8 size, flags;
	} header = {};
	__u64 addresses[4] = {};

	if (!packet)
		return false;
	if (is_tcp) {
		bpf_skb_load_bytes(skb, start, &header, sizeof(header));
		packet->sequence = header.sequence;
		packet->options = start + TCP_HEADER_SIZE;
		packet->options_end = start + (header.size >> 4) * 4;
	} else {
		bpf_skb_load_bytes(skb, start, &header, 2 * sizeof(__be16));
	}
	if (skb->protocol == bpf_htons(0x0800)) {
		bpf_skb_load_bytes(skb, 12, addresses, 8);
		packet->source = (struct endpoint){AF_INET, header.source, ((__be32 *)addresses)[0]};
		packet->destination = (struct endpoint){AF_INET, header.destination, ((__be32 *)addresses)[1]};
	} else {
		bpf_skb_load_bytes(skb, 8, addresses, sizeof(addresses));
		packet->source = (struct endpoint){AF_INET6, header.source, 0, {addresses[0], addresses[1]}};
		packet->destination = (struct endpoint){AF_INET6, header.destination, 0, {addresses[2], addresses[3]}};
	}
	return true;
}

/* The verifier wants each word of a context read on its own. */
static __always_inline void read_ipv6(struct endpoint *endpoint, const volatile __u32 *words)
{
	__be32 *address = (__be32 *)endpoint->ipv6;

	address[0] = words[0], address[1] = words[1], address[2] = words[2], address[3] = words[3];
}

static __always_inline __u64 key_of_endpoint(__u64 key, const struct endpoint *endpoint)
{
	return krsi_mix(krsi_mix(krsi_mix(key, *(const __u64 *)endpoint), endpoint->ipv6[0]), endpoint->ipv6[1]);
}

/* Whether a socket is one that accept and connect's peer are about. The kernel makes MPTCP's for its users. */
static __always_inline bool is_judged(const struct bpf_sock *sk)
{
	return sk->protocol == IPPROTO_TCP
		       ? sk->type == SOCK_STREAM
		       : sk->type == SOCK_DGRAM && (sk->protocol == IPPROTO_UDP || sk->protocol == IPPROTO_UDPLITE);
}

__noinline int is_kernels(__u64 sk)
{
	return !PEEK(sock, sk, sk_socket, file);
}

static __always_inline bool is_local(const struct __sk_buff *skb)
{
	return skb->ifindex == LOOPBACK_INDEX;
}

/*
 * Loopback forgets a packet's socket, and its source proves nothing, since a user can send from another's address
 * and port. So it carries part of the socket's cookie as its priority, which loopback has no use for, and `senders`
 * says whose that is. A cookie means the same to an older build. A packet nearly always arrives on its own CPU before
 * the next is sent, so each CPU keeps its last sender too, which no other job can displace.
 */
#define SENDER_MARK (1U << 31) /* unlike any priority that a user can set */
#define SENDER_INDEX(cookie) ((cookie) & ((1 << SENDER_BITS) - 1))
#define SENDER_TAG(cookie) ((__u64)(cookie) >> SENDER_BITS << 43)
#define SENDER_OWNER (KRSI_BIT(43) - 1)
#define LOST_SENDER KRSI_BIT(63)
_Static_assert(KRSI_SLOTS <= 1 << 11 && SENDER_BITS == 12, "a sender is one word");

static __always_inline void note_sender(struct __sk_buff *skb, owner sender)
{
	__u32 cookie = bpf_get_socket_cookie(skb) | SENDER_MARK;
	__u64 *entry = entry_at(&senders, SENDER_INDEX(cookie)), note = SENDER_TAG(cookie) | (sender & SENDER_OWNER);
	struct last_sender *last = entry_at(&last_sender, 0);

	if (entry && *entry != note)
		*entry = note;
	if (last)
		*last = (struct last_sender){note, krsi_mix(krsi_mix(0, cookie), note)};
	skb->priority = cookie;
}

/* NO_OWNER if it is not from a socket of this node's. */
__noinline owner sender_of(struct __sk_buff *skb)
{
	struct last_sender *last = entry_at(&last_sender, 0);
	__u32 cookie = skb->priority;
	__u64 *entry = entry_at(&senders, SENDER_INDEX(cookie)), note;

	if (!is_local(skb) || !(cookie & SENDER_MARK) || !entry)
		return NO_OWNER;
	note = last ? *(volatile __u64 *)&last->note : 0;
	if (last && last->proof == krsi_mix(krsi_mix(0, cookie), note))
		return note & SENDER_OWNER;
	note = *(volatile __u64 *)entry;
	return (note & ~SENDER_OWNER) == SENDER_TAG(cookie) ? note & SENDER_OWNER : LOST_SENDER;
}

/* It may be from a job with rules. No rule denied it, and TCP will send it again. */
static __always_inline int drop_from_lost_sender(void)
{
	struct krsi_node *state = entry_at(&node, 0);

	if (state)
		__sync_fetch_and_add(&state->lost_senders, 1);
	return CGROUP_DROP;
}

/* A refused SYN comes again and again, and is one denial. This tells it from others, and is never 0. */
static __always_inline __u32 key_of_syn(const struct check *check, const struct packet *packet)
{
	return key_of_endpoint((__u64)check->generation << 32 | packet->sequence, &packet->source) | 1;
}

__noinline int was_refused(__u32 slot, __u32 key)
{
	struct krsi_binding *binding = entry_at(&bindings, slot);

	for (int i = 0; binding && i < KRSI_RECENT_SYNS; i++)
		if (binding->refused_syns[i] == key)
			return true;
	return false;
}

/* For a check that is ready for its rules. `syn` is a SYN's key, or 0. Returns whether the packet may go on. */
static __always_inline bool lets_pass(struct check *check, __u32 syn)
{
	struct krsi_binding *binding;

	if (syn && was_refused(check->slot, syn))
		return false;
	if (!apply_rules(check))
		return true;
	if (syn && (binding = entry_at(&bindings, check->slot)))
		binding->refused_syns[within(__sync_fetch_and_add(&binding->next_syn, 1), KRSI_RECENT_SYNS)] = syn;
	return false;
}

static __always_inline __u32 fill_tuple(struct bpf_sock_tuple *tuple, const struct packet *packet)
{
	if (packet->destination.family == AF_INET) {
		tuple->ipv4 = (typeof(tuple->ipv4)){packet->source.ipv4, packet->destination.ipv4, packet->source.port,
						    packet->destination.port};
		return sizeof(tuple->ipv4);
	}
	__builtin_memcpy(tuple->ipv6.saddr, packet->source.ipv6, sizeof(tuple->ipv6.saddr));
	__builtin_memcpy(tuple->ipv6.daddr, packet->destination.ipv6, sizeof(tuple->ipv6.daddr));
	tuple->ipv6.sport = packet->source.port;
	tuple->ipv6.dport = packet->destination.port;
	return sizeof(tuple->ipv6);
}

/* Takes what a look-up found. */
static __always_inline owner owner_of_found(struct bpf_sock *sk)
{
	owner found;

	if (!sk)
		return NO_OWNER;
	found = owner_of(sk);
	bpf_sk_release(sk);
	return found;
}

/* Who would get a local datagram. This misses a broadcast, UDP-Lite, and a socket that is bound to a device. */
__noinline owner receiver_of(struct __sk_buff *skb, struct packet *packet)
{
	struct bpf_sock_tuple tuple = {};

	return packet ? owner_of_found(
				bpf_sk_lookup_udp(skb, &tuple, fill_tuple(&tuple, packet), BPF_F_CURRENT_NETNS, 0))
		      : NO_OWNER;
}
