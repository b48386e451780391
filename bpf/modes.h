/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The set-mode operation: which watched bits a file gains. */
#pragma once

#include "files.h"

#define ACL_OTHER 0x20
#define ACL_ENTRY_SIZE 8 /* in memory and as an attribute */

static __always_inline __u64 gained_bits(__u32 old_mode, __u32 new_mode)
{
	__u32 gained = new_mode & ~old_mode, type = new_mode & S_IFMT;

	if (type == S_IFSOCK || type == S_IFLNK)
		return 0;
	if (type == S_IFDIR)
		gained &= ~02000;
	/* A rule may have allowed other-write only with the sticky bit. */
	if (type == S_IFDIR && (old_mode & ~new_mode & S_ISVTX))
		gained |= new_mode & 2;
	return ((gained >> 11) & 1) << KRSI_MODE_SETUID | ((gained >> 10) & 1) << KRSI_MODE_SETGID |
	       ((gained >> 1) & 1) << KRSI_MODE_OTHER_WRITE | ((gained >> 2) & 1) << KRSI_MODE_OTHER_READ;
}

/* The permissions of an ACL's last entry, which is for "other"; 0 if it is not. */
static __always_inline __u32 other_permissions(__u64 entries_end)
{
	struct {
		__u16 tag, permissions;
	} entry = {};

	bpf_probe_read_kernel(&entry, sizeof(entry), (void *)(entries_end - ACL_ENTRY_SIZE));
	return entry.tag == ACL_OTHER ? entry.permissions & 7 : 0;
}

static __always_inline __u64 end_of_acl(__u64 acl)
{
	return acl + OFFSET(posix_acl, a_entries) + PEEK(posix_acl, acl, a_count) * ACL_ENTRY_SIZE;
}

/* A directory's default ACL, or 0 if it has none or the kernel has not read it yet. */
static __always_inline __u64 default_acl(const struct inode *directory)
{
	__u64 acl = address_of(UNTRUSTED(inode, directory)->i_default_acl);

	return acl & 1 ? 0 : acl;
}

static __always_inline __u32 current_umask(void)
{
	return PEEK(task_struct, bpf_get_current_task(), fs, umask);
}

/* The hooks see a new file's mode before the umask, or the default ACL that replaces it, is applied. */
static __always_inline __u32 created_mode(const struct inode *directory, __u32 requested)
{
	__u64 acl = default_acl(directory);

	return requested & (acl ? ~7 | other_permissions(end_of_acl(acl)) : ~current_umask());
}

/* The gained bits that the policy might deny or audit. */
static __always_inline __u64 watched_bits(const struct krsi_binding *binding, __u32 old_mode, __u32 new_mode)
{
	return gained_bits(old_mode, new_mode) & binding->filter.watched[KRSI_OP_SET_MODE];
}

/* uv tries to open each new lock file to everyone, under a temporary name, and goes on if it can't. */
__noinline __u32 kind_of_change(__u64 dentry, __u32 new_mode)
{
	char name[sizeof(".tmpXXXXXX") + 1] = {};

	if ((new_mode & (S_IFMT | S_ISVTX)) == (S_IFDIR | S_ISVTX))
		return KRSI_STICKY;
	if (new_mode != (S_IFREG | 0666) ||
	    bpf_probe_read_kernel_str(name, sizeof(name), (void *)PEEK(dentry, dentry, d_name.name)) !=
		    sizeof(".tmpXXXXXX"))
		return KRSI_NOT_STICKY;
	name[sizeof(".tmp") - 1] = 0;
	return IS_TEXT(name, ".tmp") ? KRSI_ON_LOCK_FILE : KRSI_NOT_STICKY;
}

/* For a check whose file has been matched. Each bit is judged alone, so that allowing one lets no other through. */
static __always_inline __u32 judge_modes(struct check *check, const struct krsi_binding *binding, __u64 bits,
					 __u32 old_mode, __u32 requested, __u32 new_mode)
{
	if (!bits)
		return 0;
	check->op = KRSI_OP_SET_MODE;
	check->values_left = bits;
	check->query.masks[1] = KRSI_BIT(kind_of_change(check->file.dentry, new_mode));
	check->detail.file.old_mode = old_mode;
	check->detail.file.requested_mode = requested;
	check->detail.file.new_mode = new_mode;
	check->detail.file.umask = current_umask();
	return judge_file(check, binding);
}
