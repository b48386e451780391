/* Unix sockets: unix-connect. A socket is the job's if one of the job's tasks bound it. */
#include "files.h"

static __always_inline int on_reach(struct sock *sk, struct sock *other)
{
	__u32 slot = current_slot();
	struct krsi_policy *policy;
	__u64 address, peer, *maker;

	if (!slot_needs(slot, KRSI_OP_BIT(UNIX_CONNECT)) || !sk || !other || BPF_CORE_READ_BITFIELD(sk, sk_kern_sock))
		return 0;
	/* The other end of a socketpair() has no address, and is reached only by a descriptor already open. */
	address = PEEK(unix_sock, address_of(other), addr);
	if (!address)
		return 0;
	maker = bpf_sk_storage_get(&socket_makers, other, 0, 0);
	peer = KRSI_BIT(maker && *maker == binding_id(slot) ? KRSI_PEER_JOB : KRSI_PEER_OUTSIDE);
	policy = watching(slot, KRSI_OP_UNIX_CONNECT, peer);
	if (!policy)
		return 0;

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_UNIX_CONNECT, peer);
	check.object = PEEK(unix_sock, address_of(other), path.dentry);
	if (check.object) {
		check.mount = mount_of(PEEK(unix_sock, address_of(other), path.mnt));
		place_file(&check, policy, KRSI_OP_BIT(UNIX_CONNECT));
	} else {
		/* The name follows the family and a NUL. */
		check.target = TARGET_ABSTRACT;
		check.object = address + OFFSET(unix_address, name) + 3;
		check.mount = PEEK(unix_address, address, len) - 3;
		descend(&check, KRSI_ROOT_ABSTRACT, AS_WRITTEN);
	}
	return refuse_with(judge(&check));
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(krsi_unix, struct sock *sk, struct sock *other)
{
	return on_reach(sk, other);
}

SEC("lsm/unix_may_send")
int BPF_PROG(krsi_unix_send, struct socket *socket, struct socket *other)
{
	return on_reach(socket->sk, other->sk);
}

/* Tagging at creation would put a hook on the path of every TCP connection. */
SEC("lsm/socket_bind")
int BPF_PROG(krsi_unix_bind, struct socket *socket)
{
	__u32 slot = current_slot();
	struct sock *sk;
	__u64 id;

	if (!slot_needs(slot, KRSI_OP_BIT(UNIX_CONNECT)) || !(sk = socket->sk) || sk->__sk_common.skc_family != AF_UNIX)
		return 0;
	/* A bind that is going to fail must not claim a socket that the job was only handed. */
	if (PEEK(unix_sock, address_of(sk), addr))
		return 0;
	id = binding_id(slot);
	return bpf_sk_storage_get(&socket_makers, sk, &id, BPF_LOCAL_STORAGE_GET_F_CREATE) ? 0 : -ENOMEM;
}
