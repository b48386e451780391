/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hooks on files share. */
#pragma once

#include "verdict.h"

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define FMODE_EXEC 0x20

#define MQUEUE_MAGIC 0x19800202

#define CHANGES (OP(WRITE) | OP(SET_MODE))

/* The slot whose file rules bind the running task, or 0. */
static __always_inline __u32 file_slot(void)
{
	return identity_of(bpf_get_current_task()) & ~FILES_ONLY;
}

/* Root's borrowed credentials mean the kernel's own work, such as the layers under root's overlay. */
static __always_inline bool is_kernels_own(void)
{
	const struct task_struct *task = current_task();

	return task->cred != task->real_cred && !task->cred->uid.val && task->real_cred->uid.val;
}

/*
 * Pipes and the like are not files. A file system that the job made holds only what the job put there,
 * or passes the operation on to a real one, where it is checked.
 */
static __always_inline bool is_exempt(const struct super_block *super)
{
	if ((super->s_flags & SB_NOUSER) || is_kernels_own())
		return true;
	return super->s_user_ns->level && super->s_magic != PROC_SUPER_MAGIC && super->s_magic != SYSFS_MAGIC;
}

static __always_inline void describe_inode(struct check *check, const struct inode *inode)
{
	check->detail.file.inode = inode->i_ino;
	check->detail.file.device = inode->i_sb->s_dev;
	check->detail.file.old_mode = inode->i_mode;
}

/* Returns the dentry, if the verifier can follow it. */
static __always_inline const struct dentry *set_file(struct check *check, const struct file *file)
{
	const struct dentry *dentry;

	if (!has_own_path(file)) {
		check->file.dentry = any_dentry_of(address_of(file->f_inode));
		return 0;
	}
	dentry = file->f_path.dentry;
	check->file.dentry = address_of(dentry);
	check->file.mount = mount_of(address_of(file->f_path.mnt));
	return dentry;
}

/* For a terminal or a message queue, which is UNTRUSTED. Its name is only for the record. */
static __always_inline __u32 judge_special_file(const struct krsi_binding *binding, __u32 slot, const struct file *file,
						enum krsi_op op, bool is_jobs)
{
	__u64 peer = peer_of(binding, is_jobs, file->f_inode->i_uid.val);
	struct check check;

	if (!(binding->filter.watched[op] & peer))
		return 0;
	begin_check(&check, binding, slot, op, peer);
	set_file(&check, file);
	check.target_kind = TARGET_FILE;
	match_root(&check, KRSI_ROOT_NAMELESS);
	return judge_file(&check, binding);
}
