/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unix sockets: unix-connect. A socket is the job's if one of the job's tasks bound it. */
#include "owners.h"
#include "verdict.h"

#define AUTOBOUND_LENGTH 8 /* the family, a NUL and five digits */

static __always_inline bool claim(const struct krsi_binding *binding, struct sock *sk)
{
	struct socket_maker *maker = bpf_sk_storage_get(&socket_makers, sk, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (maker && !maker->binding)
		maker->binding = binding->head.id;
	return maker;
}

/* Under SO_PASSCRED, the kernel binds a socket as it first sends or connects, and tells no hook. */
__noinline int is_autobound(__u64 sk)
{
	return !PEEK(unix_sock, sk, path.dentry) && PEEK(unix_sock, sk, addr, len) == AUTOBOUND_LENGTH;
}

/* Only the hook's own pointer to the other end reaches its storage. */
static __always_inline int on_reach(const struct krsi_binding *binding, __u32 slot, const struct sock *sk,
				    struct sock *other)
{
	struct socket_maker *maker;
	__u64 address, peer;
	struct check check;

	if (!sk || !other || BPF_CORE_READ_BITFIELD(sk, sk_kern_sock))
		return 0;
	/* The other end of a socketpair() has no address, and is reached only by a descriptor already open. */
	address = PEEK(unix_sock, address_of(other), addr);
	if (!address)
		return 0;
	maker = bpf_sk_storage_get(&socket_makers, other, 0, 0);
	peer = peer_of(binding,
		       maker ? maker->binding == binding->head.id
			     : binding->is_adopted && is_from_job(address_of(other), slot),
		       PEEK(sock, address_of(other), sk_uid.val));
	if (!(binding->filter.watched[KRSI_OP_UNIX_CONNECT] & peer))
		return 0;

	begin_check(&check, binding, slot, KRSI_OP_UNIX_CONNECT, peer);
	check.file.dentry = PEEK(unix_sock, address_of(other), path.dentry);
	if (check.file.dentry) {
		check.file.mount = mount_of(PEEK(unix_sock, address_of(other), path.mnt));
		match_file(&check, binding, 0, OP(UNIX_CONNECT));
		return refuse_with(judge_file(&check, binding));
	}
	/* The name follows the family and a NUL. */
	set_text(&check, address + OFFSET(unix_address, name) + 3, PEEK(unix_address, address, len) - 3);
	match_path(&check, 0, KRSI_ROOT_ABSTRACT, PATH_AS_WRITTEN);
	return refuse_with(judge(&check, binding));
}

HOOK(krsi_unix, unix_stream_connect, ("int(sock*, sock*, sock*)", OP(UNIX_CONNECT)), struct sock *sk,
     struct sock *other)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = binding_needing(slot, OP(UNIX_CONNECT));

	return binding ? on_reach(binding, slot, sk, other) : 0;
}

HOOK(krsi_unix_send, unix_may_send, ("int(socket*, socket*)", OP(UNIX_CONNECT)), struct socket *socket,
     struct socket *other)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = binding_needing(slot, OP(UNIX_CONNECT));
	struct sock *sk;

	if (!binding || !(sk = socket->sk))
		return 0;
	if (is_autobound(address_of(sk)))
		claim(binding, sk);
	return on_reach(binding, slot, sk, other->sk);
}

/* For every policy, since the next may ask. Tagging at creation would put a hook on the path of every TCP connection.
 */
HOOK(krsi_unix_bind, socket_bind, ("int(socket*, sockaddr*, int)", EVERY_POLICY), struct socket *socket)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;
	struct sock *sk;

	if (!binding || !(sk = socket->sk) || sk->__sk_common.skc_family != AF_UNIX)
		return 0;
	/* A bind that is going to fail must not claim a socket that the job was only handed. */
	if (PEEK(unix_sock, address_of(sk), addr))
		return 0;
	return claim(binding, sk) ? 0 : -ENOMEM;
}
