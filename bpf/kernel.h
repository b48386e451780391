/* The parts of the kernel's types that we use. libbpf finds each field in the running kernel. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/magic.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFLNK 0120000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_PRIVATE (1 << 9)
#define SB_KERNMOUNT (1 << 22)
#define SB_NOUSER (1U << 31)
#define AF_UNSPEC 0
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__u32 val;
} kuid_t;

struct list_head {
	struct list_head *next, *prev;
};

struct user_namespace {
	int level;
};

struct cred {
	kuid_t uid, suid, euid, fsuid;
	struct {
		__u32 val;
	} egid;
	struct {
	} cap_permitted;
	struct user_namespace *user_ns;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_flags, s_magic;
	struct list_head s_mounts;
	struct user_namespace *s_user_ns;
};

struct posix_acl {
	unsigned int a_count;
	struct {
	} a_entries[0];
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode {
	__u16 i_mode;
	unsigned int i_flags, i_nlink;
	struct posix_acl *i_default_acl;
	struct super_block *i_sb;
	unsigned long i_ino;
	__s64 i_size;
	struct {
		__s64 counter;
	} i_version;
	struct {
		int counter;
	} i_writecount;
	struct {
		void *first;
	} i_dentry;
	struct timespec64 i_ctime;   /* until 6.5 */
	struct timespec64 __i_ctime; /* until 6.10 */
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct qstr {
	__u64 hash_len;
	const char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	unsigned char d_iname[32];
	struct super_block *d_sb;
	union {
		struct {
		} d_alias;
	} d_u;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct mnt_namespace {
	struct mount *root;
	__u64 seq;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_instance;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fown_struct {
	struct file *file; /* from 6.12; before, the owner is part of its file */
	kuid_t uid, euid;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags, f_mode;
	struct fown_struct f_owner;
	void *private_data;
};

struct iattr {
	unsigned int ia_valid;
	__u16 ia_mode;
};

struct vm_area_struct {
	unsigned long vm_flags;
	struct file *vm_file;
};

struct linux_binprm {
	struct file *file;
	struct cred *cred;
	char buf[256];
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct mm_struct {
	struct file *exe_file;
};

struct fs_struct {
	int umask;
};

struct signal_struct {
	struct list_head thread_head;
};

struct task_struct {
	struct mm_struct *mm;
	__u32 pid, tgid;
	struct task_struct *real_parent;
	struct list_head thread_node;
	const struct cred *real_cred, *cred;
	struct fs_struct *fs;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct css_set *cgroups;
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	__u8 skc_state;
	struct {
	} skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	__u8 sk_kern_sock : 1;
	__u16 sk_type, sk_protocol;
};

struct udp_sock {
	int pending;
};

struct socket {
	short type;
	struct sock *sk;
};

struct sockaddr {
	__u16 sa_family;
};

struct msghdr {
	void *msg_name;
	int msg_namelen;
	void *msg_control;
	unsigned int msg_flags;
	unsigned long msg_controllen;
};

struct unix_address {
	int len;
	struct {
	} name[0];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
};

struct kern_ipc_perm {
	int id, key;
};

struct bpf_arena {
};

#pragma clang attribute pop

/*
 * The verifier forbids most arithmetic on a pointer, but takes its double negation as a number. Test a
 * hook's arguments for NULL through this too: 6.12 assumes that they never are, and drops the test.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm volatile("%0 = -%0; %0 = -%0" : "+r"(address));
	return address;
}

/*
 * Before 6.7, the verifier takes bpf_loop()'s callback to run once, and deletes whatever it then thinks
 * can't be reached. So make it forget what it knows of a loop's state, from this field to the end.
 */
#define FORGET_FROM(state, field) forget(&(state).field, sizeof(state) - __builtin_offsetof(typeof(state), field))

static __always_inline void forget(void *words, __u32 size)
{
	__u64 zero = address_of(words);

	asm volatile("%0 ^= %0" : "+r"(zero) : : "memory");
#pragma unroll
	for (__u32 i = 0; i < size / sizeof(zero); i++)
		((volatile __u64 *)words)[i] |= zero;
	asm volatile("" : : : "memory");
}

extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;

/* A cast makes a read a plain load, a tenth of the helper's cost. Arenas (6.9) date a verifier that takes ours. */
#define CAN_CAST bpf_core_type_exists(struct bpf_arena)
#define CAST(type, address) ((struct type *)bpf_rdonly_cast((void *)(address), bpf_core_type_id_kernel(struct type)))

/* Reads a field of a kernel object of which we have only the address. A bad address reads as 0. */
#define PEEK(type, address, field) \
	({ \
		struct type *peeked = (void *)(address); /* outside the macros, which would relocate it too */ \
		CAN_CAST ? address_of((void *)(__u64)CAST(type, peeked)->field) : (__u64)BPF_CORE_READ(peeked, field); \
	})
#define OFFSET(type, field) bpf_core_field_offset(struct type, field)

/* memcmp() against a constant. There is no library to call, so the compiler must unroll it. */
#define IS_TEXT(buffer, text) \
	({ \
		char difference = 0; \
		_Pragma("unroll") for (unsigned i = 0; i < sizeof(text); i++) difference |= (buffer)[i] ^ (text)[i]; \
		!difference; \
	})
