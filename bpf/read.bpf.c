/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Learning of a file without opening it: read. What stat() says is not judged, since `ls` asks that of everything. */
#include "files.h"

static __always_inline int on_look(const struct dentry *dentry, __u64 mount, __u64 kind)
{
	__u32 slot = file_slot();
	struct krsi_binding *binding = watching(slot, KRSI_OP_READ, kind);
	struct check check;

	if (!binding)
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_READ, kind);
	check.file.dentry = address_of(dentry);
	check.file.mount = mount;
	match_file(&check, binding, 0, OP(READ));
	if (!(check.match.watched & OP(READ)) || is_exempt(UNTRUSTED(dentry, dentry)->d_sb))
		return 0;
	return refuse_with(judge_file(&check, binding));
}

HOOK(krsi_readlink, inode_readlink, ("int(dentry*)", OP(READ)), struct dentry *dentry)
{
	return on_look(dentry, 0, KRSI_BIT(KRSI_READ_LINK));
}

/* inotify, fanotify and dnotify give the names of what changes. */
HOOK(krsi_watch, path_notify, ("int(path*, int, int)", OP(READ)), struct path *path)
{
	path = UNTRUSTED(path, path);
	return on_look(path->dentry, mount_of(address_of(path->mnt)), KRSI_NO_VALUE);
}

/* It has a frame of its own, to leave the stack to the check. */
__noinline int is_users_attribute(__u64 name)
{
	char start[sizeof("user.")] = {};

	bpf_probe_read_kernel_str(start, sizeof(start), (void *)name);
	return IS_TEXT(start, "user.");
}

/* The other attributes are ACLs and labels, which go with the mode. */
HOOK(krsi_getxattr, inode_getxattr, ("int(dentry*, int*)", OP(READ)), struct dentry *dentry, const char *name)
{
	return file_slot() && is_users_attribute(address_of(name)) ? on_look(dentry, 0, KRSI_NO_VALUE) : 0;
}
