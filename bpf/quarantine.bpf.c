/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files and connections that a job in quarantine already has open. Its policy's first profile denies all that is asked
 * here. Every read, write and packet passes these, so they are attached only while a job needs them.
 */
#include "files.h"
#include "packets.h"

#define PROT_WRITE 0x2
#define MAP_SHARED 0x1
#define VM_WRITE 0x2
#define VM_SHARED 0x8
#define MEM_MAJOR 1 /* /dev/null and its like */
#define TCP_SIZE_OFFSET 12

/* The generation in force if it is a quarantine, or else 0. The binding's filter may still cover the last. */
__noinline __u32 quarantine_of(__u32 slot)
{
	struct krsi_binding *binding = binding_needing(slot, KRSI_NEEDS_QUARANTINE);
	__u32 generation = binding ? *(volatile __u32 *)&binding->generation : 0;
	krsi_table table = generation ? entry_at(&policies, KRSI_POLICY_INDEX(slot, generation)) : 0;
	const struct krsi_policy *policy = table ? entry_at(table, 0) : 0;

	return policy && (policy->filter.needs & KRSI_NEEDS_QUARANTINE) ? generation : 0;
}

static __always_inline __u64 sock_behind(const struct file *file)
{
	return (file->f_inode->i_mode & S_IFMT) == S_IFSOCK
		       ? PEEK(socket, PEEK(file, address_of(file), private_data), sk)
		       : 0;
}

__noinline int leads_to_job(__u64 unix_sk, __u32 slot)
{
	__u64 peer = task_of_pid(PEEK(sock, unix_sk, sk_peer_pid));

	return PEEK(sock, unix_sk, __sk_common.skc_family) == AF_UNIX && peer && slot_of(peer) == slot;
}

static __always_inline bool keeps_nothing(const struct file *file)
{
	const struct inode *inode = file->f_inode;

	if ((inode->i_mode & S_IFMT) == S_IFCHR)
		return inode->i_rdev >> 20 == MEM_MAJOR;
	/* Root makes the pipes that take a step's output to srun. */
	if (inode->i_sb->s_magic == PIPEFS_MAGIC)
		return PEEK(pipe_inode_info, PEEK(file, address_of(file), private_data), user, uid.val);
	return is_exempt(inode->i_sb);
}

/*
 * Makes a check one of connect, and returns whether to judge it. A connection within the job's nodes only stalls, since
 * MPI would end the job at an error. Any other is refused, or what it buffered would leave once the job had gone.
 */
__noinline int begin_stream(struct check *check, __u64 sk)
{
	struct endpoint peer = {PEEK(sock, sk, __sk_common.skc_family), PEEK(sock, sk, __sk_common.skc_dport),
				PEEK(sock, sk, __sk_common.skc_daddr)};

	if (!check)
		return false;
	if (peer.family == AF_INET6)
		bpf_probe_read_kernel(peer.ipv6, sizeof(peer.ipv6),
				      (void *)sk + OFFSET(sock, __sk_common.skc_v6_daddr));
	check->op = KRSI_OP_CONNECT;
	check->query.masks[0] = TCP_BIT;
	set_endpoint(check, &peer);
	match_address(check, KRSI_ROOT_FROM_IPV4);
	return !(check->match.host & (KRSI_OWN_HOST | KRSI_JOB_NODE)) || !is_from_job(sk, check->slot);
}

static __always_inline bool is_ip(__u64 sk)
{
	__u16 family = PEEK(sock, sk, __sk_common.skc_family);

	return family == AF_INET || family == AF_INET6;
}

/* The file is UNTRUSTED. */
static __always_inline int on_output(const struct file *file)
{
	__u32 slot = current_slot(), generation = slot ? quarantine_of(slot) : 0;
	struct krsi_binding *binding = generation ? entry_at(&bindings, slot) : 0;
	struct check check;
	__u64 sk;

	if (!binding)
		return 0;
	sk = sock_behind(file);
	if (sk ? leads_to_job(sk, slot) : keeps_nothing(file))
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_WRITE, KRSI_NO_VALUE);
	check.generation = generation;
	if (!sk || !is_ip(sk)) {
		set_file(&check, file);
		check.target_kind = TARGET_FILE;
		check.target_key = key_of_file(check.file.dentry);
	} else if (PEEK(sock, sk, sk_type) != SOCK_STREAM || !begin_stream(&check, sk)) {
		return 0; /* network.bpf.c judges each datagram */
	}
	match_root(&check, KRSI_ROOT_NAMELESS);
	return refuse_with(apply_rules(&check));
}

HOOK(krsi_cut_write, file_permission, ("int(file*, int)", KRSI_NEEDS_QUARANTINE), struct file *file, int mask)
{
	return mask & MAY_WRITE ? on_output(UNTRUSTED(file, file)) : 0;
}

/* NFS and its like send from the task that reads. */
HOOK(krsi_cut_send, socket_sendmsg, ("int(socket*, msghdr*, int)", KRSI_NEEDS_QUARANTINE), struct socket *socket)
{
	const struct file *file = UNTRUSTED(socket, socket)->file;
	const struct sock *sk = sock_of(socket);

	return file && sk && !BPF_CORE_READ_BITFIELD(sk, sk_kern_sock) ? on_output(file) : 0;
}

HOOK(krsi_cut_map, mmap_file, ("int(file*, int, int, int)", KRSI_NEEDS_QUARANTINE), struct file *file, __u64 requested,
     __u64 protection, __u64 flags)
{
	return (protection & PROT_WRITE) && (flags & MAP_SHARED) && !IS_NULL(file) ? on_output(UNTRUSTED(file, file))
										   : 0;
}

HOOK(krsi_cut_remap, file_mprotect, ("int(vm_area_struct*, int, int)", KRSI_NEEDS_QUARANTINE),
     struct vm_area_struct *area, __u64 requested, __u64 protection)
{
	const struct file *file = UNTRUSTED(vm_area_struct, area)->vm_file;

	return (protection & PROT_WRITE) && (area->vm_flags & (VM_SHARED | VM_WRITE)) == VM_SHARED && file
		       ? on_output(file)
		       : 0;
}

/*
 * This stops what was buffered before, and what comes in. No call fails, so nothing is counted. Bare TCP headers pass,
 * so that a connection can last, and its other end can learn that it has closed.
 */
static __always_inline int on_packet(struct __sk_buff *skb, bool is_arriving)
{
	struct bpf_sock *sk = skb->sk;
	__u8 size = 0;
	__u16 start;
	owner own;

	if (!sk || !(sk = bpf_sk_fullsock(sk)))
		return CGROUP_PASS;
	own = owner_of(sk);
	if (!UID_OF(own) || !quarantine_of(SLOT_OF(own)))
		return CGROUP_PASS;
	if (sk->protocol != IPPROTO_TCP)
		return CGROUP_DROP;
	if (is_arriving && !PEEK(sock, address_of(sk), sk_socket))
		return CGROUP_PASS;
	start = transport_offset(skb);
	bpf_skb_load_bytes(skb, start + TCP_SIZE_OFFSET, &size, sizeof(size));
	return skb->len > start + (size >> 4) * 4U ? CGROUP_DROP : CGROUP_PASS;
}

CGROUP_HOOK(krsi_cut_egress, "cgroup_skb/egress", KRSI_NEEDS_QUARANTINE, struct __sk_buff *skb)
{
	return on_packet(skb, false);
}

CGROUP_HOOK(krsi_cut_ingress, "cgroup_skb/ingress", KRSI_NEEDS_QUARANTINE, struct __sk_buff *skb)
{
	return on_packet(skb, true);
}
