/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every difference between kernels, behind an accessor. No other file names a field that has changed. Releases
 * in comments are upstream's, and only a guide: vendors mix eras, so each test is for the thing itself.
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
 * Before 6.7, the verifier takes bpf_loop()'s callback to run once, and deletes whatever it then thinks can't be
 * reached. Later ones read it again for each value that they can predict. So begin a loop's state from this.
 */
static __always_inline __u64 unknown_zero(const void *any)
{
	__u64 zero = address_of(any);

	asm volatile("%0 ^= %0" : "+r"(zero));
	return zero;
}

/*
 * That is not enough for a large state, which later verifiers read again for each way of having written it. So
 * make them forget it, before the loop and after each step. They do with memory that a global function is given.
 */
#define DEFINE_FORGET(name, type) \
	__noinline int name(type *state) \
	{ \
		asm volatile("" : : "r"(state) : "memory"); \
		return 0; \
	}

/*
 * PEEK reads through a chain of fields, from a kernel object of which we have only the address. A bad address
 * reads as 0. A cast makes each a plain load, a tenth of the helper's cost. The programs are built both ways, and
 * the loader falls back to the helper when the kernel refuses the casts.
 *
 * UNTRUSTED is for a hook's argument, before we follow a pointer in it. From 6.3, following a trusted one costs
 * the verifier several searches of all BTF, and those were half of a load.
 */
#ifdef USE_CASTS
#define HAS_CASTS true
#define INLINE_WITH_CASTS __always_inline
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
#define UNTRUSTED(type, object) ((struct type *)bpf_rdonly_cast((void *)(object), bpf_core_type_id_kernel(struct type)))
#define CHAIN(object, a, b, c, d, chain, ...) chain(object, a, b, c, d)
#define CHAIN_1(object, a, b, c, d) object->a
#define CHAIN_2(object, a, b, c, d) object->a->b
#define CHAIN_3(object, a, b, c, d) object->a->b->c
#define CHAIN_4(object, a, b, c, d) object->a->b->c->d
#define READ_FIELDS(type, object, ...) \
	({ \
		__auto_type value = CHAIN(UNTRUSTED(type, object), __VA_ARGS__, CHAIN_4, CHAIN_3, CHAIN_2, CHAIN_1); \
		__builtin_classify_type(value) == __builtin_classify_type(&value) ? address_of((void *)(__u64)value) \
										  : (__u64)value; \
	})
#else
#define HAS_CASTS false
#define INLINE_WITH_CASTS __noinline /* for what would then take too much of a hook's stack */
#define UNTRUSTED(type, object) ((struct type *)(object))
#define READ_FIELDS(type, object, ...) (__u64) BPF_CORE_READ(object, __VA_ARGS__)
#endif

#define PEEK(type, address, ...) \
	({ \
		struct type *peeked = (void *)(address); /* outside the macros, which would relocate it too */ \
		READ_FIELDS(type, peeked, __VA_ARGS__); \
	})

static __always_inline const struct task_struct *current_task(void)
{
	return HAS_CASTS ? UNTRUSTED(task_struct, bpf_get_current_task()) : bpf_get_current_task_btf();
}

#define HAS_FIELD(type, field) bpf_core_field_exists(((type *)0)->field)

/*
 * Fields that only some kernels have. libbpf ignores what follows "___" in a type's name, and finds each field by
 * its own. It searches all of BTF for every type, so each has the fields of all releases.
 */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mnt_namespace___any {
	__u64 seq; /* until 6.17 */
	struct {
		__u64 ns_id;
	} ns;
};

struct dentry___any {
	unsigned char d_iname[1]; /* until 6.13 */
	union {
	} d_shortname;
	union {
		struct hlist_node d_alias;
	} d_u; /* until 7.0 */
	struct hlist_node d_alias;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode___any {
	struct timespec64 i_ctime;   /* until 6.5 */
	struct timespec64 __i_ctime; /* until 6.10 */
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
	unsigned long bx, cx, di, si, orig_ax;
};

struct pt_regs___on_arm64 {
	__u64 regs[31], orig_x0;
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
	if (HAS_FIELD(struct mnt_namespace___any, seq))
		return PEEK(mnt_namespace___any, namespace, seq);
	return PEEK(mnt_namespace___any, namespace, ns.ns_id);
}

/* The same, for one that the verifier can follow. */
static __always_inline __u64 id_of_namespace(const struct mnt_namespace *namespace)
{
	const struct mnt_namespace___any *any = (const void *)namespace;

	return bpf_core_field_exists(any->seq) ? any->seq : any->ns.ns_id;
}

/* Without casts, it knows only the running task's own namespace, which saves a read, and says no of any other. */
static __always_inline bool is_known_to_be_in(__u64 mount, __u64 namespace_id)
{
	const struct mnt_namespace *namespace =
		HAS_CASTS ? UNTRUSTED(mount, mount)->mnt_ns : current_task()->nsproxy->mnt_ns;

	return id_of_namespace(namespace) == namespace_id &&
	       (HAS_CASTS || PEEK(mount, mount, mnt_ns) == address_of(namespace));
}

/*
 * Without a cast, each read costs far more than its bytes do. So links_of() and read_inline_name() copy neighbouring
 * fields at once, and read the copy as if it were the object. They may be used only if has_usual_layout().
 */
#define MOUNT_LINKS 3 /* words */
#define NAME_FIELDS 5

static __always_inline __u32 inline_name_offset(void)
{
	if (HAS_FIELD(struct dentry___any, d_iname))
		return OFFSET(dentry___any, d_iname);
	return OFFSET(dentry___any, d_shortname);
}

static __always_inline bool has_usual_layout(void)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
	       (HAS_CASTS || (OFFSET(mount, mnt_mountpoint) - OFFSET(mount, mnt_parent) == 8 &&
			      OFFSET(mount, mnt.mnt_root) - OFFSET(mount, mnt_parent) == 16 &&
			      inline_name_offset() - OFFSET(dentry, d_name) == (NAME_FIELDS - 2) * 8));
}

static __always_inline const void *copy_fields(__u64 *copy, __u32 words, const void *object, long offset)
{
	long back = 0;

	bpf_probe_read_kernel(copy, words * sizeof(*copy), object + offset);
	/* The verifier allows no subtraction from the stack's address, and loses track of a negation. */
	asm volatile("%0 -= %1" : "+r"(back) : "r"(offset));
	return (void *)copy + back;
}

/* For mnt_parent, mnt_mountpoint and mnt.mnt_root. With casts, the verifier must be able to follow `mount`. */
static __always_inline const struct mount *links_of(const struct mount *mount, __u64 *copy)
{
	return HAS_CASTS ? mount : copy_fields(copy, MOUNT_LINKS, mount, OFFSET(mount, mnt_parent));
}

/* Dentries and inodes. */

/* With casts, the verifier must be able to follow `dentry`. */
static __always_inline const struct dentry *parent_of(const struct dentry *dentry)
{
	return HAS_CASTS ? dentry->d_parent : (void *)PEEK(dentry, dentry, d_parent);
}

/* A name of up to two words, which the kernel always keeps in the dentry itself. Returns false for another. */
static __always_inline bool read_inline_name(const struct dentry *address, __u64 *words, __u32 *length)
{
	const struct dentry *dentry = UNTRUSTED(dentry, address);
	__u64 copy[NAME_FIELDS];
	const __u64 *name;

	if (!HAS_CASTS)
		dentry = copy_fields(copy, NAME_FIELDS, address, OFFSET(dentry, d_name));
	name = (void *)dentry + inline_name_offset();
	*length = dentry->d_name.len;
	if (*length > 16)
		return false;
	words[0] = name[0];
	if (*length > 8)
		words[1] = name[1] & ~0ULL >> (-*length % 8 * 8);
	else
		words[0] &= ~0ULL >> (-*length % 8 * 8);
	return true;
}

/* The caller's word holds the result, since each PEEK without a cast would take stack of its own. */
static __always_inline void read_parent(__u64 dentry, __u64 *parent)
{
	if (HAS_CASTS)
		*parent = PEEK(dentry, dentry, d_parent);
	else
		bpf_probe_read_kernel(parent, sizeof(*parent), (void *)dentry + OFFSET(dentry, d_parent));
}

/* Without a cast each read costs far more than its bytes do, so this is one. Returns the address of its bytes. */
static __always_inline __u64 read_name_of(__u64 dentry, __u16 *length)
{
	const struct dentry *cast = UNTRUSTED(dentry, dentry);
	__u64 name[2];

	if (HAS_CASTS)
		name[0] = cast->d_name.hash_len, name[1] = address_of(cast->d_name.name);
	else
		bpf_probe_read_kernel(name, sizeof(name), (void *)dentry + OFFSET(dentry, d_name));
	*length = name[0] >> 32;
	return name[1];
}

/* Reads a short name without a helper, if it can. A dentry's name always has room for two words. */
static __always_inline bool read_short_name(__u64 *words, __u64 name, __u32 length)
{
	const struct list_head *pair;
	__u64 last_word = ~0ULL >> (-length % 8 * 8);

	if (!HAS_CASTS || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || length > sizeof(*pair))
		return false;
	pair = UNTRUSTED(list_head, name);
	words[0] = address_of(pair->next);
	if (length > 8)
		words[1] = address_of(pair->prev) & last_word;
	else
		words[0] &= last_word;
	return true;
}

/* On 6.1, an overlay opens the file beneath under the overlay's own path. */
static __always_inline bool has_own_path(const struct file *file)
{
	return HAS_FIELD(struct backing_file___from_6_7, user_path) || file->f_path.dentry->d_sb == file->f_inode->i_sb;
}

static __always_inline __u64 any_dentry_of(__u64 inode)
{
	__u64 alias = PEEK(inode, inode, i_dentry.first);

	if (HAS_FIELD(struct dentry___any, d_u))
		return alias - OFFSET(dentry___any, d_u.d_alias);
	return alias - OFFSET(dentry___any, d_alias);
}

/* The verifier wants d_inode tested from 6.16, vm_file from 6.19, and a socket's sk from 6.12. */
static __always_inline struct inode *inode_of(const struct dentry *dentry)
{
	struct inode *inode = UNTRUSTED(dentry, dentry)->d_inode;

	barrier_var(inode); /* so that the caller follows the very pointer that it tests */
	return inode;
}

static __always_inline struct sock *sock_of(const struct socket *socket)
{
	return UNTRUSTED(socket, socket)->sk;
}

struct change_time {
	__u64 seconds, nanoseconds;
};

static __always_inline struct change_time change_time_of(const struct inode *inode)
{
	const struct inode___any *any = (const void *)inode;

	/* The top bit only says that somebody has looked. */
	if (bpf_core_field_exists(any->i_ctime_sec))
		return (struct change_time){any->i_ctime_sec, any->i_ctime_nsec & ~(1U << 31)};
	if (bpf_core_field_exists(any->__i_ctime))
		return (struct change_time){any->__i_ctime.tv_sec, any->__i_ctime.tv_nsec};
	return (struct change_time){any->i_ctime.tv_sec, any->i_ctime.tv_nsec};
}

/* Whether chattr's ioctls on this inode go on to pass the inode_file_setattr hook. */
static __always_inline bool has_flags_hook(const struct inode *inode)
{
	return HAS_FIELD(union security_list_options___from_6_17, inode_file_setattr) && inode->i_op->fileattr_set;
}

/* Files and programs. */

static __always_inline __u64 file_of_owner(__u64 owner)
{
	if (HAS_FIELD(struct fown_struct___from_6_12, file))
		return PEEK(fown_struct___from_6_12, owner, file);
	return owner - OFFSET(file___until_6_11, f_owner);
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

enum key_call { NO_KEY_CALL, CALL_ADD_KEY, CALL_REQUEST_KEY, CALL_KEYCTL };

/* Which of the three is running, with its first two arguments. At the other width, their numbers use no keys. */
static __always_inline enum key_call key_call(int *first, int *second)
{
	struct pt_regs___on_arm64 *arm64 = current_registers();
	struct pt_regs___on_x86 *x86 = (void *)arm64;
	__u32 number = current_syscall(), wide = number - 217, narrow = number - 309;

	if (bpf_core_field_exists(x86->orig_ax)) {
		wide = number - 248, narrow = number - 286;
		*first = wide < 3 ? BPF_CORE_READ(x86, di) : BPF_CORE_READ(x86, bx);
		*second = wide < 3 ? BPF_CORE_READ(x86, si) : BPF_CORE_READ(x86, cx);
	} else if (bpf_core_field_exists(arm64->syscallno)) {
		*first = BPF_CORE_READ(arm64, orig_x0);
		*second = BPF_CORE_READ(arm64, regs[1]);
	}
	return wide < 3 ? CALL_ADD_KEY + wide : narrow < 3 ? CALL_ADD_KEY + narrow : NO_KEY_CALL;
}

/* Hooks whose arguments have moved get a program for each shape. The loader chooses. */

#define SETATTR_HOOKS(needs, handler) \
	HOOK(krsi_setattr, inode_setattr, ("int(mnt_idmap*, dentry*, iattr*)", needs), void *idmap, \
	     struct dentry *dentry, struct iattr *attributes) \
	{ \
		return handler(dentry, attributes); \
	} \
	HOOK(krsi_old_attr, inode_setattr, ("int(dentry*, iattr*)", needs), struct dentry *dentry, \
	     struct iattr *attributes) \
	{ \
		return handler(dentry, attributes); \
	}

#define PERF_EVENT_OPEN_HOOKS(needs, handler) \
	HOOK(krsi_perf, perf_event_open, ("int(int)", needs), int type) \
	{ \
		return handler(type); \
	} \
	HOOK(krsi_old_perf, perf_event_open, ("int(perf_event_attr*, int)", needs), void *attributes, int type) \
	{ \
		return handler(type); \
	}

/* Shapes that differ only in what we don't read. */
#define WITH_IDMAP(rest) "int(mnt_idmap*, " rest ") or int(user_namespace*, " rest ")"
#define BPF_SHAPES "int(int, bpf_attr*, int) or int(int, bpf_attr*, int, int)"
