/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the kernel's types that we use, and that every kernel has. libbpf finds each field at load time. */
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
#define S_IFCHR 0020000
#define S_ISVTX 0001000
#define S_PRIVATE (1 << 9)
#define SB_KERNMOUNT (1 << 22)
#define SB_NOUSER (1U << 31)
#define MNT_NS_INTERNAL ((__u64) - EINVAL)
#define AF_UNSPEC 0
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__u32 val;
} kuid_t;

struct list_head {
	struct list_head *next, *prev;
};

struct hlist_node {
	struct hlist_node *next;
};

struct user_namespace {
	int level;
};

struct cred {
	kuid_t uid, suid, euid, fsuid;
	struct {
		__u32 val;
	} gid, egid;
	struct {
	} cap_permitted;
	struct user_namespace *user_ns;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_flags, s_magic;
	struct user_namespace *s_user_ns;
};

struct posix_acl {
	unsigned int a_count;
	struct {
	} a_entries[0];
};

struct inode_operations {
	void *fileattr_set;
};

struct inode {
	__u16 i_mode;
	unsigned int i_flags, i_nlink;
	struct posix_acl *i_default_acl;
	const struct inode_operations *i_op;
	struct super_block *i_sb;
	unsigned long i_ino;
	kuid_t i_uid;
	__u32 i_rdev;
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
};

struct qstr {
	__u64 hash_len;
	__u32 len;
	const char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
	void *d_fsdata;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct mnt_namespace {
	struct mount *root;
	__u64 event;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_mounts, mnt_child;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fown_struct {
	kuid_t uid, euid;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	const struct cred *f_cred;
	unsigned int f_flags, f_mode;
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

struct hlist_head {
	struct hlist_node *first;
};

struct pid {
	struct hlist_head tasks[1];
};

struct proc_inode {
	struct pid *pid;
	struct inode vfs_inode;
};

struct tty_driver {
	int major;
};

struct tty_struct {
	struct tty_driver *driver;
	struct tty_struct *link;
	struct {
		struct pid *session;
	} ctrl;
};

struct tty_file_private {
	struct tty_struct *tty;
};

struct key_type {
	const char *name;
};

struct key {
	int serial;
	struct key_type *type;
};

struct user_struct {
	kuid_t uid;
};

struct pipe_inode_info {
	struct user_struct *user;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct signal_struct {
	struct list_head thread_head;
	struct tty_struct *tty;
};

struct task_struct {
	struct mm_struct *mm;
	__u32 pid, tgid;
	struct task_struct *real_parent;
	struct list_head thread_node;
	struct hlist_node pid_links[1];
	__u64 self_exec_id;
	const struct cred *real_cred, *cred;
	struct fs_struct *fs;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct css_set *cgroups;
	char comm[16];
};

struct net {
	struct user_namespace *user_ns;
};

struct sock_common {
	struct {
		struct net *net;
	} skc_net;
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
	kuid_t sk_uid;
	struct socket *sk_socket;
	struct pid *sk_peer_pid;
	struct {
		struct cgroup *cgroup;
	} sk_cgrp_data;
};

struct rtnl_link_ops {
	const char *kind;
};

struct net_device {
	const struct rtnl_link_ops *rtnl_link_ops;
};

struct sk_buff {
	struct net_device *dev;
	__u16 transport_header, network_header;
};

struct udp_sock {
	int pending;
};

struct socket {
	short type;
	struct file *file;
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
	kuid_t cuid;
};

#pragma clang attribute pop

#define OFFSET(type, field) bpf_core_field_offset(struct type, field)

/* memcmp() against a constant. There is no library to call, so the compiler must unroll it. */
#define IS_TEXT(buffer, text) \
	({ \
		char difference = 0; \
		_Pragma("unroll") for (unsigned i = 0; i < sizeof(text); i++) difference |= (buffer)[i] ^ (text)[i]; \
		!difference; \
	})
