/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Creating, changing and removing files: write and set-mode. These are the inode hooks, because an
 * overlay that the job mounts changes its upper layer without passing the path hooks.
 */
#include "glance.h"
#include "modes.h"
#include "shares.h"

#define ATTR_MODE (1 << 0)
#define ATTR_SIZE (1 << 3)
#define ATTR_FORCE (1 << 9)
#define ATTR_FILE (1 << 13)

/* A file's modes, for a change that might set them. */
struct modes {
	__u32 old, requested, new;
};

static __always_inline void match_dentry(struct check *check, const struct krsi_binding *binding,
					 const struct dentry *dentry, krsi_op_set ops)
{
	check->file.dentry = address_of(dentry);
	match_file(check, binding, dentry, ops);
}

/* A glance makes a program slower to load, so only the common changes take one. */
static __always_inline int judge_change(const struct krsi_binding *binding, __u32 slot, const struct dentry *dentry,
					struct modes modes, bool is_common)
{
	__u64 bits = watched_bits(binding, modes.old, modes.new);
	krsi_op_set ops = (binding->filter.needs & OP(WRITE)) | (bits ? OP(SET_MODE) : 0);
	struct check check;

	if (!ops || (is_common && (binding->filter.target_ops & ops) &&
		     !(glance_at(dentry, binding->head.namespace_id, policy_in_force(binding, slot)) & ops)))
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_WRITE, KRSI_NO_VALUE);
	match_dentry(&check, binding, dentry, ops);
	/* Whatever it leads to would appear beneath it, under names that no hook sees made. */
	if (modes.new == S_IFLNK)
		match_beneath(&check);
	if (!(check.match.watched & ops) || is_exempt(UNTRUSTED(dentry, dentry)->d_sb))
		return 0;
	return refuse_with(judge_file(&check, binding)
				   ?: judge_modes(&check, binding, bits, modes.old, modes.requested, modes.new));
}

static __always_inline int on_change(const struct dentry *dentry, __u32 new_type, bool is_common)
{
	__u32 slot = file_slot();
	struct krsi_binding *binding = binding_needing(slot, OP(WRITE));

	return binding ? judge_change(binding, slot, dentry, (struct modes){.new = new_type}, is_common) : 0;
}

static __always_inline int on_create(const struct inode *directory, const struct dentry *dentry, __u32 mode,
				     bool is_common)
{
	__u32 slot = file_slot();
	struct krsi_binding *binding = binding_needing(slot, CHANGES);
	struct modes modes = {0, mode, mode};

	if (!binding)
		return 0;
	/* The umask and a default ACL only take bits away. */
	if (watched_bits(binding, 0, mode))
		modes.new = created_mode(directory, mode);
	return judge_change(binding, slot, dentry, modes, is_common);
}

static __always_inline int on_attributes(const struct dentry *dentry, const struct iattr *attributes)
{
	__u32 slot = file_slot(), valid;
	struct krsi_binding *binding = binding_needing(slot, CHANGES);
	struct modes modes = {};
	struct inode *inode;

	if (!binding)
		return 0;
	/* Truncating an open descriptor, and the kernel clearing setuid on a write, are not new changes. */
	valid = attributes->ia_valid;
	if ((valid & (valid & ATTR_SIZE ? ATTR_FILE : ATTR_FORCE)) &&
	    !((valid & ATTR_SIZE) && (binding->filter.needs & KRSI_NEEDS_QUARANTINE)))
		return 0;
	if ((valid & ATTR_MODE) && (inode = inode_of(dentry))) {
		modes.old = inode->i_mode;
		modes.requested = modes.new = (modes.old & S_IFMT) | (attributes->ia_mode & ~S_IFMT);
	}
	return judge_change(binding, slot, dentry, modes, false);
}

enum acl { NOT_AN_ACL, ACCESS_ACL, DEFAULT_ACL };

/* This and end_of_value() have frames of their own, to leave the stack to the check. */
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
	__u32 slot = file_slot();
	struct krsi_binding *binding = binding_needing(slot, CHANGES);
	struct modes modes = {};
	struct inode *inode;
	enum acl acl;

	if (!binding)
		return 0;
	acl = acl_named(address_of(name));
	if (acl != NOT_AN_ACL && (inode = inode_of(dentry))) {
		modes.old = inode->i_mode;
		if (acl == DEFAULT_ACL)
			modes.old = (modes.old & ~(S_ISVTX | 7)) | other_permissions(end_of_acl(default_acl(inode)));
		modes.requested = modes.new = (modes.old & ~7) | other_permissions(entries_end);
	}
	return judge_change(binding, slot, dentry, modes, false);
}

static __always_inline bool is_plain_rename(const struct krsi_binding *binding, __u32 slot,
					    const struct dentry *old_name, const struct dentry *new_name)
{
	__u32 policy_index = policy_in_force(binding, slot);
	__u64 from = glance_at(old_name, binding->head.namespace_id, policy_index);

	return !(from & (OP(WRITE) | IS_FIXED)) &&
	       from == glance_at(new_name, binding->head.namespace_id, policy_index);
}

/*
 * Judges the new name of a link or rename, and the old one of a rename. If the change would alter
 * which rules match, EXDEV makes `mv` copy, and the rules then judge the copy.
 */
static __always_inline int on_new_name(const struct dentry *old_name, const struct dentry *new_name, bool is_rename)
{
	__u32 slot = file_slot(), mode = 0;
	struct krsi_binding *binding =
		binding_needing(slot, (is_rename ? OP(WRITE) : CHANGES) | KRSI_NEEDS_FIXED_NAMES);
	struct krsi_match old_match;
	struct inode *inode;
	struct check check;
	krsi_op_set ops;

	if (!binding || (is_rename && is_plain_rename(binding, slot, old_name, new_name)) ||
	    is_exempt(UNTRUSTED(dentry, new_name)->d_sb))
		return 0;
	ops = binding->filter.needs & KRSI_NEEDS_FIXED_NAMES ? KRSI_ALL_OPS : CHANGES;
	begin_check(&check, binding, slot, KRSI_OP_WRITE, KRSI_NO_VALUE);
	match_dentry(&check, binding, old_name, ops);
	old_match = check.match;
	match_dentry(&check, binding, new_name, ops);
	if (krsi_changes_rules(&old_match, &check.match))
		return -EXDEV;
	if (judge_file(&check, binding))
		return refuse_with(check.error);
	if (is_rename) {
		check.file.dentry = address_of(old_name);
		check.match = old_match;
		return refuse_with(judge_file(&check, binding));
	}
	/* O_TMPFILE passes no create hook, so its first name counts as its creation. */
	if ((inode = inode_of(old_name)) && !inode->i_nlink)
		mode = inode->i_mode;
	return refuse_with(judge_modes(&check, binding, watched_bits(binding, 0, mode), 0, mode, mode));
}

HOOK(krsi_create, inode_create, ("int(inode*, dentry*, int)", CHANGES | OP(IPC)), struct inode *directory,
     struct dentry *dentry, __u16 mode)
{
	if (UNTRUSTED(inode, directory)->i_sb->s_magic == MQUEUE_MAGIC)
		note_maker(address_of(dentry), file_slot());
	return on_create(directory, dentry, mode | S_IFREG, true);
}

HOOK(krsi_mkdir, inode_mkdir, ("int(inode*, dentry*, int)", CHANGES), struct inode *directory, struct dentry *dentry,
     __u16 mode)
{
	return on_create(directory, dentry, (mode & 01777) | S_IFDIR, false);
}

HOOK(krsi_mknod, inode_mknod, ("int(inode*, dentry*, int, int)", CHANGES), struct inode *directory,
     struct dentry *dentry, __u16 mode)
{
	return on_create(directory, dentry, mode, false);
}

HOOK(krsi_symlink, inode_symlink, ("int(inode*, dentry*, int*)", OP(WRITE)), struct inode *directory,
     struct dentry *dentry)
{
	return on_change(dentry, S_IFLNK, false);
}

HOOK(krsi_unlink, inode_unlink, ("int(inode*, dentry*)", OP(WRITE)), struct inode *directory, struct dentry *dentry)
{
	return on_change(dentry, 0, true);
}

HOOK(krsi_rmdir, inode_rmdir, ("int(inode*, dentry*)", OP(WRITE)), struct inode *directory, struct dentry *dentry)
{
	return on_change(dentry, 0, false);
}

HOOK(krsi_link, inode_link, ("int(dentry*, inode*, dentry*)", CHANGES | KRSI_NEEDS_FIXED_NAMES),
     struct dentry *old_name, struct inode *directory, struct dentry *new_name)
{
	return on_new_name(old_name, new_name, false);
}

HOOK(krsi_rename, inode_rename, ("int(inode*, dentry*, inode*, dentry*)", OP(WRITE) | KRSI_NEEDS_FIXED_NAMES),
     struct inode *from, struct dentry *old_name, struct inode *to, struct dentry *new_name)
{
	return on_new_name(old_name, new_name, true);
}

SETATTR_HOOKS(CHANGES, on_attributes)

/* chattr, by its ioctls or by file_setattr(). */
HOOK(krsi_set_flags, inode_file_setattr, ("int(dentry*, file_kattr*)", OP(WRITE), .only_with = "inode_file_setattr"),
     struct dentry *dentry)
{
	return on_change(dentry, 0, false);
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
HOOK(krsi_setxattr, inode_setxattr, (WITH_IDMAP("dentry*, int*, void*, int, int"), CHANGES), void *idmap,
     struct dentry *dentry, const char *name)
{
	return on_attribute(dentry, name, end_of_value(address_of(ctx) + 3 * sizeof(*ctx)));
}

HOOK(krsi_set_acl, inode_set_acl, (WITH_IDMAP("dentry*, int*, posix_acl*"), CHANGES, .only_with = "inode_set_acl"),
     void *idmap, struct dentry *dentry, const char *name, struct posix_acl *acl)
{
	return on_attribute(dentry, name, end_of_acl(address_of(acl)));
}

HOOK(krsi_rm_xattr, inode_removexattr, (WITH_IDMAP("dentry*, int*"), OP(WRITE)), void *idmap, struct dentry *dentry)
{
	return on_change(dentry, 0, false);
}

HOOK(krsi_rm_acl, inode_remove_acl, (WITH_IDMAP("dentry*, int*"), OP(WRITE), .only_with = "inode_remove_acl"),
     void *idmap, struct dentry *dentry)
{
	return on_change(dentry, 0, false);
}
