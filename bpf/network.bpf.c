/* IPv4 and IPv6: connect and listen. The kernel's own sockets, such as NFS's, are never judged. */
#include "files.h"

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
#define TCP_LISTEN 10
#define MAY_WRITE 0x2
#define IP_OPTIONS 4
#define IP_RETOPTS 7
#define IPV6_2292RTHDR 5
#define IPV6_2292PKTOPTIONS 6
#define IPV6_RTHDR 57
#define MAX_CONTROL_MESSAGES (1 << 17)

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
 * A binding's policy never changes, so an IPv4 host's loud ports can be kept: the address, the first port
 * and the last, in one word. An entry is written once, so that CPUs never contend for it.
 */
static __always_inline __u64 *known_host(struct krsi_binding *binding, __be32 address)
{
	return &binding->known_hosts[(address * 0x9e3779b1U) >> 24 & (KRSI_KNOWN_HOSTS - 1)];
}

static __always_inline bool is_known_quiet(struct krsi_binding *binding, const struct endpoint *endpoint)
{
	__u64 known = *(volatile __u64 *)known_host(binding, endpoint->ipv4);
	__u16 port = bpf_ntohs(endpoint->port);

	return endpoint->family == AF_INET && known && known >> 32 == endpoint->ipv4 &&
	       (port < (__u16)(known >> 16) || port > (__u16)known);
}

static __always_inline void remember_host(const struct check *check, const struct endpoint *endpoint)
{
	struct krsi_binding *binding = entry_at(&bindings, check->slot);
	__u32 ports = (__u32)check->place.first_loud_port << 16 | check->place.last_loud_port;

	if (!(check->place.loud & KRSI_OP_BIT(CONNECT)))
		ports = 1 << 16;
	if (binding && endpoint->family == AF_INET && ports != 0xffff && !*known_host(binding, endpoint->ipv4))
		*known_host(binding, endpoint->ipv4) = (__u64)endpoint->ipv4 << 32 | ports;
}

/* A mapped IPv6 address is its IPv4 address, and sending to all zeros reaches loopback. */
static __always_inline __u32 judge_endpoint(struct check *check, const struct endpoint *endpoint)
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
	place_address(check);
	if (check->op == KRSI_OP_CONNECT)
		remember_host(check, endpoint);
	return judge(check);
}

static __always_inline struct krsi_binding *minding_connects(__u32 slot)
{
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	return binding && (binding->head.needs & KRSI_OP_BIT(CONNECT)) ? binding : 0;
}

static __always_inline int on_endpoint(struct krsi_binding *binding, __u32 slot, const struct sock *sk,
				       const struct endpoint *endpoint)
{
	if (is_known_quiet(binding, endpoint) || !is_users_ip_socket(sk))
		return 0;
	CHECK(check);
	begin_check(&check, slot, KRSI_OP_CONNECT, protocol_of(sk));
	return refuse_with(judge_endpoint(&check, endpoint));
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

/* A way to send that no hook can follow: any connect rule that could deny, does. */
static __always_inline int on_hidden_route(__u32 slot, __u64 protocol)
{
	struct krsi_policy *policy = watching(slot, KRSI_OP_CONNECT, protocol);

	if (!policy)
		return 0;
	CHECK(check);
	begin_check(&check, slot, KRSI_OP_CONNECT, protocol);
	check.place = policy->roots[KRSI_ROOT_UNKNOWN];
	check.query.port = KRSI_ANY_PORT;
	return refuse_with(judge(&check));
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
	struct control_scan scan = {.next = PEEK(msghdr, message, msg_control)};

	scan.end = scan.next + PEEK(msghdr, message, msg_controllen);
	FORGET_FROM(scan, sets_route);
	bpf_loop(MAX_CONTROL_MESSAGES, scan_control, &scan, 0);
	return scan.sets_route;
}

/* A datagram socket's connect() sends nothing; programs use it to learn their own address. */
SEC("lsm/socket_connect")
int BPF_PROG(krsi_connect, struct socket *socket, struct sockaddr *address)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = minding_connects(slot);
	struct endpoint endpoint = {};
	struct sock *sk;

	if (!binding || (socket->type != SOCK_STREAM && socket->type != SOCK_SEQPACKET) || !(sk = socket->sk))
		return 0;
	if (address->sa_family == AF_INET)
		bpf_probe_read_kernel(&endpoint, IPV4_ENDPOINT_SIZE, address);
	else if (address->sa_family == AF_INET6)
		bpf_probe_read_kernel(&endpoint, sizeof(endpoint), address);
	else
		return 0;
	return on_endpoint(binding, slot, sk, &endpoint);
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(krsi_send, struct socket *socket, struct msghdr *message)
{
	struct endpoint endpoint = {};
	struct krsi_binding *binding;
	struct sock *sk;
	bool addressed;
	__u16 family;
	__u32 slot;

	if (socket->type == SOCK_STREAM && !(message->msg_flags & MSG_FASTOPEN))
		return 0;
	slot = current_slot();
	if (!(binding = minding_connects(slot)) || !(sk = socket->sk))
		return 0;
	family = sk->__sk_common.skc_family;
	if (family != AF_INET && family != AF_INET6)
		return 0;
	if (message->msg_controllen && is_users_ip_socket(sk) && controls_route(address_of(message)))
		return on_hidden_route(slot, protocol_of(sk));

	addressed = message->msg_name && message->msg_namelen;
	/* To UDP over IPv6, an address of AF_UNSPEC means the connected peer. */
	if (addressed && family == AF_INET6 && protocol_of(sk) == KRSI_BIT(KRSI_PROTOCOL_UDP)) {
		bpf_probe_read_kernel(&endpoint.family, sizeof(endpoint.family), message->msg_name);
		addressed = endpoint.family != AF_UNSPEC;
	}
	if (addressed)
		read_endpoint(&endpoint, family, message->msg_name);
	else if (is_connected(sk))
		read_peer(&endpoint, sk);
	else /* as the kernel would, but before a racing connect() */
		return socket->type == SOCK_STREAM || !is_users_ip_socket(sk) ? 0 : -EDESTADDRREQ;
	return on_endpoint(binding, slot, sk, &endpoint);
}

/* Until 6.5, sendfile() and splice() to a connected UDP socket pass no send hook. */
SEC("lsm/file_permission")
int BPF_PROG(krsi_splice, struct file *file, int mask)
{
	struct endpoint endpoint = {.family = AF_INET};
	__u64 socket, sk;
	__u32 slot;

	if (!(mask & MAY_WRITE) || (file->f_inode->i_mode & S_IFMT) != S_IFSOCK || !(slot = current_slot()))
		return 0;
	socket = PEEK(file, address_of(file), private_data);
	if (PEEK(socket, socket, type) == SOCK_STREAM || !watching(slot, KRSI_OP_CONNECT, KRSI_BIT(KRSI_PROTOCOL_UDP)))
		return 0;
	sk = PEEK(socket, socket, sk);
	if (PEEK(sock, sk, __sk_common.skc_family) != AF_INET ||
	    PEEK(sock, sk, __sk_common.skc_state) != TCP_ESTABLISHED)
		return 0;
	endpoint.port = PEEK(sock, sk, __sk_common.skc_dport);
	endpoint.ipv4 = PEEK(sock, sk, __sk_common.skc_daddr);

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_CONNECT, KRSI_BIT(KRSI_PROTOCOL_UDP));
	check.only_denials = true; /* write() comes this way too, and then to the send hook */
	return refuse_with(judge_endpoint(&check, &endpoint));
}

SEC("lsm/socket_setsockopt")
int BPF_PROG(krsi_route, struct socket *socket, int level, int name)
{
	struct sock *sk;

	if (!sets_route(level, name) || !(sk = socket->sk) || !is_users_ip_socket(sk))
		return 0;
	return on_hidden_route(current_slot(), protocol_of(sk));
}

/* These protocols open further paths from inside the kernel. */
static __always_inline bool hides_route(int family, int type, int protocol)
{
	if (family == AF_INET || family == AF_INET6)
		return protocol == IPPROTO_SCTP || protocol == IPPROTO_MPTCP || protocol == IPPROTO_SMC ||
		       type == SOCK_SEQPACKET;
	return family == AF_RDS || family == AF_SMC || family == AF_TIPC || family == AF_RXRPC;
}

SEC("lsm/socket_create")
int BPF_PROG(krsi_socket, int family, int type, int protocol, int for_kernel)
{
	__u32 slot = current_slot();
	__u64 choice = KRSI_BIT(family & 63);
	struct krsi_policy *policy;

	if (!slot || for_kernel)
		return 0;
	policy = watching(slot, KRSI_OP_SOCKET, choice);
	if (policy) {
		CHECK(check);
		begin_check(&check, slot, KRSI_OP_SOCKET, choice);
		if (judge_placeless(&check, policy))
			return refuse_with(check.error);
	}
	return hides_route(family, type, protocol) ? on_hidden_route(slot, KRSI_ALL_CHOICES) : 0;
}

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
