/* What the hooks on files share. */
#pragma once

#include "judge.h"

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define FMODE_EXEC 0x20

/* The slot whose file rules bind the running task, or 0. */
static __always_inline __u32 file_slot(void)
{
	__u32 slot = identity_of(bpf_get_current_task()) & ~FILES_ONLY;
	struct task_struct *task;

	if (!slot)
		return 0;
	/* Root's borrowed credentials mean the kernel's own work, such as the layers under root's overlay. */
	task = bpf_get_current_task_btf();
	return task->cred != task->real_cred && !task->cred->uid.val && task->real_cred->uid.val ? 0 : slot;
}

/*
 * Pipes and the like are not files. A file system that the job made holds only what the job put there,
 * or passes the operation on to a real one, where it is checked.
 */
static __always_inline bool is_exempt(const struct super_block *super)
{
	if (super->s_flags & SB_NOUSER)
		return true;
	return super->s_user_ns->level && super->s_magic != PROC_SUPER_MAGIC && super->s_magic != SYSFS_MAGIC;
}

static __always_inline void describe_inode(struct check *check, const struct inode *inode)
{
	check->detail.file.inode = inode->i_ino;
	check->detail.file.device = inode->i_sb->s_dev;
	check->detail.file.old_mode = inode->i_mode;
}

static __always_inline void aim_at_file(struct check *check, const struct file *file)
{
	if (has_own_path(file)) {
		check->object = address_of(file->f_path.dentry);
		check->mount = mount_of(address_of(file->f_path.mnt));
	} else {
		check->object = any_dentry_of(address_of(file->f_inode));
	}
}
