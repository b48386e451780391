/*
 * Every difference between kernels, behind an accessor. No other file names a field that has changed. Releases
 * in comments are upstream's, and only a guide: vendors mix eras, so each test is for the thing itself.
 * The hooks' arguments are in enforce/shapes.c, since the loader checks them.
 */
#pragma once

#include "kernel.h"

/* Verifiers. */

/* The verifier forbids most arithmetic on a pointer, but takes its double negation as a number. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm volatile("%0 = -%0; %0 = -%0" : "+r"(address));
	return address;
}

/* For a pointer that we go on to follow. 7.0 demands the plain test; 6.12 assumes its answer, and drops it. */
#define IS_NULL(pointer) (!(pointer) || !address_of(pointer))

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

/*
 * PEEK reads a field of a kernel object of which we have only the address. A bad address reads as 0.
 * A cast makes that a plain load, a tenth of the helper's cost. The programs are built both ways, and the
 * loader falls back to the helper when the kernel refuses the casts.
 */
#ifdef USE_CASTS
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
#define CAST(type, address) ((struct type *)bpf_rdonly_cast((void *)(address), bpf_core_type_id_kernel(struct type)))
#define READ_FIELD(type, object, field) address_of((void *)(__u64)CAST(type, object)->field)
#else
#define READ_FIELD(type, object, field) (__u64) BPF_CORE_READ(object, field)
#endif

#define PEEK(type, address, field) \
	({ \
		struct type *peeked = (void *)(address); /* outside the macros, which would relocate it too */ \
		READ_FIELD(type, peeked, field); \
	})

#define HAS_FIELD(type, field) bpf_core_field_exists(((type *)0)->field)

/* Fields that only some kernels have. libbpf ignores what follows "___" in a type's name. */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mnt_namespace___until_6_17 {
	__u64 seq;
};

struct mnt_namespace___from_6_18 {
	struct {
		__u64 ns_id;
	} ns;
};

struct dentry___until_6_13 {
	unsigned char d_iname[32];
};

struct dentry___from_6_14 {
	union {
		unsigned char string[32];
	} d_shortname;
};

struct dentry___until_7_0 {
	union {
		struct hlist_node d_alias;
	} d_u;
};

struct dentry___from_7_1 {
	struct hlist_node d_alias;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode___until_6_5 {
	struct timespec64 i_ctime;
};

struct inode___until_6_10 {
	struct timespec64 __i_ctime;
};

struct inode___from_6_11 {
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct file___until_6_11 {
	struct fown_struct f_owner;
};

struct backing_file___from_6_7 {
	struct path user_path;
};

struct fown_struct___from_6_12 {
	struct file *file;
};

struct linux_binprm___from_6_14 {
	unsigned int is_check : 1;
};

union security_list_options___from_6_17 {
	void *inode_file_setattr;
};

struct pt_regs___on_x86 {
	unsigned long bx, di, orig_ax;
};

struct pt_regs___on_arm64 {
	__u64 orig_x0;
	__s32 syscallno;
};

#pragma clang attribute pop

/* Mounts. */

static __always_inline __u64 mount_of(__u64 vfsmount)
{
	return vfsmount - OFFSET(mount, mnt);
}

/* Never used twice, unlike the namespace's address. */
static __always_inline __u64 mount_namespace_id(__u64 namespace)
{
	if (HAS_FIELD(struct mnt_namespace___until_6_17, seq))
		return PEEK(mnt_namespace___until_6_17, namespace, seq);
	return PEEK(mnt_namespace___from_6_18, namespace, ns.ns_id);
}

/* The same, from a pointer that the verifier can follow. */
static __always_inline __u64 id_of_namespace(const struct mnt_namespace *namespace)
{
	if (HAS_FIELD(struct mnt_namespace___until_6_17, seq))
		return ((const struct mnt_namespace___until_6_17 *)namespace)->seq;
	return ((const struct mnt_namespace___from_6_18 *)namespace)->ns.ns_id;
}

/* Neighbouring fields, since without a cast each read costs far more than its bytes do. */
struct mount_links {
	__u64 parent, mountpoint, root;
};

static __always_inline void read_mount_links(struct mount_links *links, __u64 mount)
{
#ifndef USE_CASTS
	if (OFFSET(mount, mnt_mountpoint) - OFFSET(mount, mnt_parent) == 8 &&
	    OFFSET(mount, mnt.mnt_root) - OFFSET(mount, mnt_parent) == 16) {
		bpf_probe_read_kernel(links, sizeof(*links), (void *)mount + OFFSET(mount, mnt_parent));
		return;
	}
#endif
	*links = (struct mount_links){PEEK(mount, mount, mnt_parent), PEEK(mount, mount, mnt_mountpoint),
				      PEEK(mount, mount, mnt.mnt_root)};
}

/* Dentries and inodes. */

/* Where a dentry keeps a name that fits inside it. */
static __always_inline __u64 inline_name_offset(void)
{
	if (HAS_FIELD(struct dentry___until_6_13, d_iname))
		return OFFSET(dentry___until_6_13, d_iname);
	return HAS_FIELD(struct dentry___from_6_14, d_shortname) ? OFFSET(dentry___from_6_14, d_shortname) : 0;
}

/* A dentry from d_name on. The words are its name only if `address` points to them. */
struct inline_name {
	__u64 hash_len, address, inode, words[2];
};

static __always_inline bool can_read_inline_names(void)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
	       inline_name_offset() - OFFSET(dentry, d_name) == __builtin_offsetof(struct inline_name, words);
}

static __always_inline void read_inline_name(struct inline_name *name, __u64 dentry)
{
#ifdef USE_CASTS
	__u64 offset = inline_name_offset();
	const __u64 *words;

	barrier_var(offset); /* or libbpf would see words read from an array of bytes, and refuse */
	words = (void *)CAST(dentry, dentry) + offset;
	*name = (struct inline_name){
		PEEK(dentry, dentry, d_name.hash_len), PEEK(dentry, dentry, d_name.name), 0, {words[0], words[1]}};
#else
	bpf_probe_read_kernel(name, sizeof(*name), (void *)dentry + OFFSET(dentry, d_name));
#endif
}

/* On 6.1, an overlay opens the file beneath under the overlay's own path. */
static __always_inline bool has_own_path(const struct file *file)
{
	return file->f_path.dentry->d_sb == file->f_inode->i_sb;
}

static __always_inline __u64 any_dentry_of(__u64 inode)
{
	__u64 alias = PEEK(inode, inode, i_dentry.first);

	if (HAS_FIELD(struct dentry___from_7_1, d_alias))
		return alias - OFFSET(dentry___from_7_1, d_alias);
	return alias - OFFSET(dentry___until_7_0, d_u.d_alias);
}

/* The verifier wants d_inode tested from 6.16, vm_file from 6.19, and a socket's sk from 6.12. */
static __always_inline struct inode *inode_of(const struct dentry *dentry)
{
	struct inode *inode = dentry->d_inode;

	barrier_var(inode); /* so that the caller follows the very pointer that it tests */
	return inode;
}

struct change_time {
	__u64 seconds, nanoseconds;
};

static __always_inline struct change_time change_time_of(const struct inode *inode)
{
	const struct inode___from_6_11 *newest = (const void *)inode;
	const struct inode___until_6_10 *older = (const void *)inode;
	const struct inode___until_6_5 *oldest = (const void *)inode;

	/* The top bit only says that somebody has looked. */
	if (bpf_core_field_exists(newest->i_ctime_sec))
		return (struct change_time){newest->i_ctime_sec, newest->i_ctime_nsec & ~(1U << 31)};
	if (bpf_core_field_exists(older->__i_ctime))
		return (struct change_time){older->__i_ctime.tv_sec, older->__i_ctime.tv_nsec};
	return (struct change_time){oldest->i_ctime.tv_sec, oldest->i_ctime.tv_nsec};
}

/* Whether chattr's ioctls on this inode go on to pass the inode_file_setattr hook. */
static __always_inline bool has_flags_hook(const struct inode *inode)
{
	return HAS_FIELD(union security_list_options___from_6_17, inode_file_setattr) && inode->i_op->fileattr_set;
}

/* Files and programs. */

static __always_inline __u64 file_of_owner(const struct fown_struct *owner)
{
	if (HAS_FIELD(struct fown_struct___from_6_12, file))
		return PEEK(fown_struct___from_6_12, address_of(owner), file);
	return address_of(owner) - OFFSET(file___until_6_11, f_owner);
}

/* A mapping of an overlay's file holds the file beneath. Returns the address of the overlay's path, or 0. */
static __always_inline __u64 overlay_path_of(const struct file *file)
{
	__u64 address = address_of(file), mount = mount_of(address_of(file->f_path.mnt));

	if (!HAS_FIELD(struct backing_file___from_6_7, user_path))
		return has_own_path(file) ? 0 : address + OFFSET(file, f_path);
	/* The flag that marks such a file has moved. But only layers, and the kernel's own, have internal mounts. */
	if (PEEK(mount, mount, mnt_ns) != MNT_NS_INTERNAL ||
	    (file->f_inode->i_sb->s_flags & (SB_KERNMOUNT | SB_NOUSER)))
		return 0;
	return address + OFFSET(backing_file___from_6_7, user_path);
}

/* AT_EXECVE_CHECK: an interpreter asks whether it may run a script. */
static __always_inline bool is_only_a_check(const struct linux_binprm *program)
{
	const struct linux_binprm___from_6_14 *newer = (const void *)program;

	return bpf_core_field_exists(newer->is_check) && BPF_CORE_READ_BITFIELD(newer, is_check);
}

/* Two 32-bit words before 6.3, and then one of 64. */
static __always_inline __u64 permitted_capabilities(const struct cred *cred)
{
	__u64 capabilities = 0;

	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_permitted);
	return capabilities;
}

/* System calls, for the few that reach a hook only in passing. Only x86-64 and arm64 are known. */

#define X32_SYSCALL_BIT 0x40000000

static __always_inline void *current_registers(void)
{
	return (void *)address_of((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
}

/* -1 if it is unknown. From 424 on, a number means the same to every architecture and to 32-bit programs. */
static __always_inline int current_syscall(void)
{
	struct pt_regs___on_arm64 *arm64 = current_registers();
	struct pt_regs___on_x86 *x86 = (void *)arm64;

	if (bpf_core_field_exists(x86->orig_ax))
		return BPF_CORE_READ(x86, orig_ax) & ~X32_SYSCALL_BIT;
	return bpf_core_field_exists(arm64->syscallno) ? BPF_CORE_READ(arm64, syscallno) : -1;
}

/*
 * The flags of the unshare() that is making new credentials, or 0. Its number differs in a 32-bit program,
 * but what each number means at the other width makes no credentials.
 */
static __always_inline __u64 unshare_flags(void)
{
	struct pt_regs___on_arm64 *arm64 = current_registers();
	struct pt_regs___on_x86 *x86 = (void *)arm64;
	int number = current_syscall();

	if (bpf_core_field_exists(x86->orig_ax))
		return number == 272 ? BPF_CORE_READ(x86, di) : number == 310 ? BPF_CORE_READ(x86, bx) : 0;
	return number == 97 || number == 337 ? BPF_CORE_READ(arm64, orig_x0) : 0;
}

/* Hooks whose arguments have moved get a program for each shape. enforce/hooks.c chooses by their count. */

#define SETATTR_PROGRAMS(handler) \
	SEC("lsm/inode_setattr") \
	int BPF_PROG(krsi_setattr, void *idmap, struct dentry *dentry, struct iattr *attributes) \
	{ \
		return handler(dentry, attributes); \
	} \
	SEC("lsm/inode_setattr") \
	int BPF_PROG(krsi_old_attr, struct dentry *dentry, struct iattr *attributes) \
	{ \
		return handler(dentry, attributes); \
	}

#define PERF_EVENT_OPEN_PROGRAMS(handler) \
	SEC("lsm/perf_event_open") \
	int BPF_PROG(krsi_perf, int type) \
	{ \
		return handler(type); \
	} \
	SEC("lsm/perf_event_open") \
	int BPF_PROG(krsi_old_perf, void *attributes, int type) \
	{ \
		return handler(type); \
	}
