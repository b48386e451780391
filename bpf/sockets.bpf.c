/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes the few IP sockets of which owners.h would otherwise know too little. */
#include "owners.h"

/* slurmctld calls these back, from a host that needn't vouch for it. */
static __always_inline bool runs_slurms_command(void)
{
	__u64 program = PEEK(task_struct, bpf_get_current_task(), mm, exe_file, f_path.dentry);
	char name[sizeof("sattach")] __attribute__((aligned(8))) = {};

	bpf_probe_read_kernel(name, sizeof(name), (void *)PEEK(dentry, program, d_name.name));
	return IS_TEXT(name, "srun") || IS_TEXT(name, "salloc") || IS_TEXT(name, "sattach");
}

HOOK(krsi_new_socket, socket_post_create, ("int(socket*, int, int, int, int)", OP(ACCEPT) | KRSI_NEEDS_PEERS),
     struct socket *socket, int family, int type, int protocol, int for_kernel)
{
	__u32 slot = family == AF_INET || family == AF_INET6 ? current_slot() : 0;
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;
	struct socket_maker maker = {.slot = slot};
	struct sock *sk;
	bool is_roots;

	if (!binding || !(sk = socket->sk))
		return 0;
	is_roots = !(__u32)bpf_get_current_uid_gid();
	/* MPTCP has the kernel make its TCP sockets. */
	if (for_kernel && (is_roots || type != SOCK_STREAM))
		return 0;
	maker.binding = binding->head.id;
	maker.is_slurms = (binding->filter.needs & OP(ACCEPT)) && runs_slurms_command();
	if (!maker.is_slurms && !is_roots && !binding->has_strays)
		return 0;
	return bpf_sk_storage_get(&socket_makers, sk, &maker, BPF_LOCAL_STORAGE_GET_F_CREATE) ? 0 : -ENOMEM;
}
