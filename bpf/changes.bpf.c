/*
 * Creating, changing and removing files: write and set-mode. These are the inode hooks, because an
 * overlay that the job mounts changes its upper layer without passing the path hooks.
 */
#include "modes.h"

#define ATTR_MODE (1 << 0)
#define ATTR_SIZE (1 << 3)
#define ATTR_FORCE (1 << 9)
#define ATTR_FILE (1 << 13)

/* Starts a check on a dentry. Returns false if no file rule can concern it. */
static __always_inline bool begin_change(struct check *check, __u32 slot, const struct dentry *dentry)
{
	if (!slot_needs(slot, KRSI_OP_BIT(WRITE) | KRSI_OP_BIT(SET_MODE) | KRSI_NEEDS_FIXED_NAMES) ||
	    is_exempt(dentry->d_sb))
		return false;
	*check = (struct check){};
	begin_check(check, slot, KRSI_OP_WRITE, KRSI_NO_CHOICE);
	check->object = address_of(dentry);
	return true;
}

static __always_inline __u32 judge_write(struct check *check)
{
	struct krsi_policy *policy = watching(check->slot, KRSI_OP_WRITE, KRSI_NO_CHOICE);

	if (!policy)
		return 0;
	place_file(check, policy, KRSI_OP_BIT(WRITE));
	return judge(check);
}

static __always_inline int on_change(const struct dentry *dentry)
{
	struct check check;

	return begin_change(&check, file_slot(), dentry) ? refuse_with(judge_write(&check)) : 0;
}

static __always_inline int on_create(const struct inode *directory, const struct dentry *dentry, __u32 mode)
{
	struct check check;

	if (!begin_change(&check, file_slot(), dentry))
		return 0;
	if (judge_write(&check))
		return refuse_with(check.error);
	describe_modes(&check, 0, mode, created_mode(directory, mode));
	return refuse_with(judge_modes(&check));
}

static __always_inline int on_attributes(const struct dentry *dentry, const struct iattr *attributes)
{
	__u32 slot = file_slot(), valid, old_mode, mode;
	struct inode *inode;
	struct check check;

	if (!slot)
		return 0;
	/* Truncating an open descriptor, and the kernel clearing setuid on a write, are not new changes. */
	valid = attributes->ia_valid;
	if ((valid & (valid & ATTR_SIZE ? ATTR_FILE : ATTR_FORCE)) || !begin_change(&check, slot, dentry))
		return 0;
	if (judge_write(&check))
		return refuse_with(check.error);
	if (!(valid & ATTR_MODE) || !(inode = inode_of(dentry)))
		return 0;
	old_mode = inode->i_mode;
	mode = (old_mode & S_IFMT) | (attributes->ia_mode & ~S_IFMT);
	describe_modes(&check, old_mode, mode, mode);
	return refuse_with(judge_modes(&check));
}

enum acl { NOT_AN_ACL, ACCESS_ACL, DEFAULT_ACL };

/* This and end_of_value() have frames of their own, to leave the stack to the judging. */
__noinline int acl_named(__u64 name)
{
	char text[sizeof("system.posix_acl_default") + 1] = {};

	bpf_probe_read_kernel_str(text, sizeof(text), (void *)name);
	if (IS_TEXT(text, "system.posix_acl_access"))
		return ACCESS_ACL;
	return IS_TEXT(text, "system.posix_acl_default") ? DEFAULT_ACL : NOT_AN_ACL;
}

static __always_inline int on_attribute(const struct dentry *dentry, const char *name, __u64 entries_end)
{
	__u32 old_mode, mode;
	struct inode *inode;
	struct check check;
	enum acl acl;

	if (!begin_change(&check, file_slot(), dentry))
		return 0;
	if (judge_write(&check))
		return refuse_with(check.error);
	acl = acl_named(address_of(name));
	if (acl == NOT_AN_ACL || !(inode = inode_of(dentry)))
		return 0;
	old_mode = inode->i_mode;
	if (acl == DEFAULT_ACL)
		old_mode = (old_mode & ~7) | other_permissions(end_of_acl(default_acl(inode)));
	mode = (old_mode & ~7) | other_permissions(entries_end);
	describe_modes(&check, old_mode, mode, mode);
	return refuse_with(judge_modes(&check));
}

/*
 * Judges the new name of a link or rename, and the old one of a rename. If the change would alter
 * which rules match, EXDEV makes `mv` copy, and the rules then judge the copy.
 */
__noinline __u32 judge_move(struct check *check, __u64 old_name, bool removes_old)
{
	struct krsi_binding *binding;
	struct krsi_place old_place;
	__u64 new_name;
	__u32 error, ops = KRSI_OP_BIT(WRITE);

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return 0;
	if (binding->head.needs & KRSI_NEEDS_FIXED_NAMES)
		ops = ~0U;
	new_name = check->object;
	check->object = old_name;
	place_file(check, &binding->policy, ops);
	old_place = check->place;
	check->object = new_name;
	place_file(check, &binding->policy, ops);
	if (krsi_changes_rules(&old_place, &check->place))
		return EXDEV;
	error = judge(check);
	if (error || !removes_old)
		return error;
	check->object = old_name;
	check->place = old_place;
	return judge(check);
}

SEC("lsm/inode_create")
int BPF_PROG(krsi_create, struct inode *directory, struct dentry *dentry, __u16 mode)
{
	return on_create(directory, dentry, mode | S_IFREG);
}

SEC("lsm/inode_mkdir")
int BPF_PROG(krsi_mkdir, struct inode *directory, struct dentry *dentry, __u16 mode)
{
	return on_create(directory, dentry, (mode & 01777) | S_IFDIR);
}

SEC("lsm/inode_mknod")
int BPF_PROG(krsi_mknod, struct inode *directory, struct dentry *dentry, __u16 mode)
{
	return on_create(directory, dentry, mode);
}

SEC("lsm/inode_symlink")
int BPF_PROG(krsi_symlink, struct inode *directory, struct dentry *dentry)
{
	return on_change(dentry);
}

SEC("lsm/inode_unlink")
int BPF_PROG(krsi_unlink, struct inode *directory, struct dentry *dentry)
{
	return on_change(dentry);
}

SEC("lsm/inode_rmdir")
int BPF_PROG(krsi_rmdir, struct inode *directory, struct dentry *dentry)
{
	return on_change(dentry);
}

SEC("lsm/inode_link")
int BPF_PROG(krsi_link, struct dentry *old_name, struct inode *directory, struct dentry *new_name)
{
	struct inode *inode;
	struct check check;
	__u32 error;

	if (!begin_change(&check, file_slot(), new_name))
		return 0;
	error = judge_move(&check, address_of(old_name), false);
	if (error || !(inode = inode_of(old_name)) || inode->i_nlink)
		return refuse_with(error);
	/* O_TMPFILE passes no create hook, so its first name counts as its creation. */
	describe_modes(&check, 0, inode->i_mode, inode->i_mode);
	return refuse_with(judge_modes(&check));
}

SEC("lsm/inode_rename")
int BPF_PROG(krsi_rename, struct inode *from, struct dentry *old_name, struct inode *to, struct dentry *new_name)
{
	struct check check;

	return begin_change(&check, file_slot(), new_name) ? refuse_with(judge_move(&check, address_of(old_name), true))
							   : 0;
}

SETATTR_PROGRAMS(on_attributes)

/* chattr, by its ioctls or by file_setattr(). */
SEC("lsm/inode_file_setattr")
int BPF_PROG(krsi_set_flags, struct dentry *dentry)
{
	return on_change(dentry);
}

/* Takes the address of two hook arguments, since the verifier refuses a plain read of a `const void *`. */
__noinline __u64 end_of_value(__u64 arguments)
{
	struct {
		__u64 address, size;
	} value = {};

	bpf_probe_read_kernel(&value, sizeof(value), (void *)arguments);
	return value.size > ACL_ENTRY_SIZE ? value.address + value.size : 0;
}

/* Before 6.2, an ACL arrives here as bytes. */
SEC("lsm/inode_setxattr")
int BPF_PROG(krsi_setxattr, void *idmap, struct dentry *dentry, const char *name)
{
	return on_attribute(dentry, name, end_of_value(address_of(ctx) + 3 * sizeof(*ctx)));
}

SEC("lsm/inode_set_acl")
int BPF_PROG(krsi_set_acl, void *idmap, struct dentry *dentry, const char *name, struct posix_acl *acl)
{
	return on_attribute(dentry, name, end_of_acl(address_of(acl)));
}

SEC("lsm/inode_removexattr")
int BPF_PROG(krsi_rm_xattr, void *idmap, struct dentry *dentry)
{
	return on_change(dentry);
}

SEC("lsm/inode_remove_acl")
int BPF_PROG(krsi_rm_acl, void *idmap, struct dentry *dentry)
{
	return on_change(dentry);
}
