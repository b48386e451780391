/* SPDX-License-Identifier: GPL-2.0-or-later */
/* IPv4 and IPv6 addresses, for connect, listen and accept. The kernel's own sockets, such as NFS's, are never judged.
 */
#pragma once

#include "verdict.h"

#define IPPROTO_IP 0
#define IPPROTO_ICMP 1
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_IPV6 41
#define IPPROTO_ICMPV6 58
#define IPPROTO_SCTP 132
#define IPPROTO_UDPLITE 136
#define IPPROTO_SMC 256
#define IPPROTO_MPTCP 262
#define AF_RDS 21
#define AF_TIPC 30
#define AF_RXRPC 33
#define AF_SMC 43
#define SOCK_SEQPACKET 5
#define MSG_FASTOPEN 0x20000000
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_CLOSE 7
#define TCP_LISTEN 10
#define MAY_WRITE 0x2
#define IP_OPTIONS 4
#define IP_RETOPTS 7
#define IPV6_2292RTHDR 5
#define IPV6_2292PKTOPTIONS 6
#define IPV6_RTHDR 57
#define MAX_CONTROL_MESSAGES (1 << 17)
#define TCP_BIT KRSI_BIT(KRSI_PROTOCOL_TCP)
#define UDP_BIT KRSI_BIT(KRSI_PROTOCOL_UDP)

/* Both kinds of socket address, as far as they go. */
struct endpoint {
	__u16 family;
	__be16 port;
	__be32 ipv4;
	__be64 ipv6[2];
};

#define IPV4_ENDPOINT_SIZE __builtin_offsetof(struct endpoint, ipv6)

static __always_inline bool is_users_ip_socket(const struct sock *sk)
{
	__u16 family = sk->__sk_common.skc_family;

	return (family == AF_INET || family == AF_INET6) && !BPF_CORE_READ_BITFIELD(sk, sk_kern_sock);
}

static __always_inline __u64 protocol_of(const struct sock *sk)
{
	switch (sk->sk_protocol) {
	case IPPROTO_TCP:
	case IPPROTO_MPTCP:
		return KRSI_BIT(KRSI_PROTOCOL_TCP);
	case IPPROTO_UDP:
	case IPPROTO_UDPLITE:
		return KRSI_BIT(KRSI_PROTOCOL_UDP);
	case IPPROTO_ICMP:
	case IPPROTO_ICMPV6:
		return KRSI_BIT(KRSI_PROTOCOL_ICMP);
	default:
		return KRSI_BIT(KRSI_PROTOCOL_OTHER);
	}
}

/*
 * An IPv4 host's watched ports are kept until the policy is replaced: the address, the first port and the last,
 * in one word. An entry is written once, so that CPUs never contend for it.
 */
static __always_inline __u64 *known_host(struct krsi_binding *binding, __be32 address)
{
	return &binding->known_hosts[(address * 0x9e3779b1U) >> 24 & (KRSI_KNOWN_HOSTS - 1)];
}

static __always_inline bool is_known_unwatched(struct krsi_binding *binding, const struct endpoint *endpoint)
{
	__u64 known = *(volatile __u64 *)known_host(binding, endpoint->ipv4);
	__u16 port = bpf_ntohs(endpoint->port);

	return endpoint->family == AF_INET && known && known >> 32 == endpoint->ipv4 &&
	       (port < (__u16)(known >> 16) || port > (__u16)known);
}

static __always_inline void remember_host(struct krsi_binding *binding, const struct krsi_match *match,
					  const struct endpoint *endpoint)
{
	__u32 ports = match->watched & OP(CONNECT) ? (__u32)match->first_port << 16 | match->last_port : 1 << 16;
	__u64 *known = known_host(binding, endpoint->ipv4);

	if (endpoint->family == AF_INET && ports != 0xffff && !*known)
		__sync_val_compare_and_swap(known, 0, (__u64)endpoint->ipv4 << 32 | ports);
}

/* A mapped IPv6 address is its IPv4 address, and sending to all zeros reaches loopback. */
static __always_inline void set_endpoint(struct check *check, const struct endpoint *endpoint)
{
	__u64 high = (__u64)bpf_ntohl(endpoint->ipv4) << 32, low = 0;
	__u32 version = 4;

	if (endpoint->family == AF_INET6) {
		high = bpf_be64_to_cpu(endpoint->ipv6[0]);
		low = bpf_be64_to_cpu(endpoint->ipv6[1]);
		version = 6;
		if (!high && low >> 32 == 0xffff)
			high = low << 32, low = 0, version = 4;
	}
	if (!high && !low && check->op == KRSI_OP_CONNECT) {
		high = version == 4 ? 0x7f000001ULL << 32 : 0;
		low = version == 6;
	}
	check->detail.network.high = high;
	check->detail.network.low = low;
	check->detail.network.version = version;
	check->detail.network.port = check->query.port = bpf_ntohs(endpoint->port);
}

/* These hooks can't ask who has a port on this node, so connect.h is left to judge it. */
static __always_inline bool awaits_peer(const struct check *check)
{
	return (check->match.host & KRSI_OWN_HOST) && (check->query.masks[0] & (TCP_BIT | UDP_BIT));
}

static __always_inline __u32 judge_endpoint(struct check *check, struct krsi_binding *binding,
					    const struct endpoint *endpoint)
{
	set_endpoint(check, endpoint);
	match_address(check, KRSI_ROOT_IPV4);
	if (check->op != KRSI_OP_CONNECT)
		return judge(check, binding);
	remember_host(binding, &check->match, endpoint);
	if (binding->filter.needs & KRSI_NEEDS_PEERS) {
		if (awaits_peer(check))
			return 0;
		/* The kernel answers a ping itself. */
		check->query.masks[1] =
			(check->match.host & KRSI_OWN_HOST) && check->query.masks[0] == KRSI_BIT(KRSI_PROTOCOL_ICMP)
				? KRSI_OWN_JOB
				: krsi_peer_at(&check->match, KRSI_JOB_HOST);
	}
	return judge(check, binding);
}

static __always_inline int on_endpoint(struct krsi_binding *binding, __u32 slot, const struct sock *sk,
				       const struct endpoint *endpoint)
{
	struct check check;

	if (is_known_unwatched(binding, endpoint) || !is_users_ip_socket(sk))
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_CONNECT, protocol_of(sk));
	return refuse_with(judge_endpoint(&check, binding, endpoint));
}

static __always_inline void read_endpoint(struct endpoint *endpoint, __u16 family, const void *address)
{
	if (family == AF_INET)
		bpf_probe_read_kernel(endpoint, IPV4_ENDPOINT_SIZE, address);
	else
		bpf_probe_read_kernel(endpoint, sizeof(*endpoint), address);
	/* IPv4 sockets take AF_UNSPEC as AF_INET, and raw IPv6 ones take it as AF_INET6. */
	if (endpoint->family != AF_INET)
		endpoint->family = family;
}

static __always_inline void read_peer(struct endpoint *endpoint, const struct sock *sk)
{
	endpoint->family = sk->__sk_common.skc_family;
	endpoint->port = sk->__sk_common.skc_dport;
	endpoint->ipv4 = sk->__sk_common.skc_daddr;
	if (endpoint->family == AF_INET6)
		bpf_core_read(endpoint->ipv6, sizeof(endpoint->ipv6), &sk->__sk_common.skc_v6_daddr);
}

static __always_inline bool is_connected(const struct sock *sk)
{
	return sk->__sk_common.skc_state == TCP_ESTABLISHED;
}
