/* SPDX-License-Identifier: GPL-2.0-or-later */
/* File systems' own ioctls: write, and for a btrfs subvolume or snapshot, set-mode or read too. And terminals'. */
#include "ioctls.h"
#include "modes.h"
#include "terminal.h"

#define IOCTLS (CHANGES | OP(READ) | OP(TERMINAL))

/* Global, so that the verifier reads the judging once, and not once for each row of the table. */
__noinline __u32 effect_of_ioctl(__u32 magic, __u32 command)
{
	return krsi_ioctl_effect(magic, command);
}

static __always_inline __u32 judge_ioctl(const struct file *file, __u32 command)
{
	__u32 slot = file_slot(), type, effect, mode;
	struct krsi_binding *binding = binding_needing(slot, CHANGES | OP(READ));
	struct krsi_match own_match;
	struct inode *inode;
	struct check check;

	if (!binding)
		return 0;
	file = UNTRUSTED(file, file);
	inode = file->f_inode;
	type = inode->i_mode & S_IFMT;
	if ((type != S_IFREG && type != S_IFDIR) || !(effect = effect_of_ioctl(inode->i_sb->s_magic, command)) ||
	    (effect == KRSI_IOCTL_SETS_FLAGS && has_flags_hook(inode)) || is_exempt(inode->i_sb))
		return 0;

	begin_check(&check, binding, slot, KRSI_OP_WRITE, KRSI_NO_VALUE);
	set_file(&check, file);
	match_file(&check, binding, 0, CHANGES);
	own_match = check.match;
	/* For a file that could be anywhere, any rule that could deny, does. */
	if (effect == KRSI_IOCTL_CHANGES_ANY_FILE)
		match_root(&check, KRSI_ROOT_UNKNOWN);
	else if (effect >= KRSI_IOCTL_CHANGES_ENTRY)
		match_beneath(&check);
	if (judge_file(&check, binding))
		return check.error;
	if (effect == KRSI_IOCTL_MAKES_SNAPSHOT) {
		check.op = KRSI_OP_READ;
		match_root(&check, KRSI_ROOT_UNKNOWN);
		return judge_file(&check, binding);
	}
	if (effect != KRSI_IOCTL_MAKES_SUBVOLUME)
		return 0;
	check.match = own_match;
	mode = created_mode(inode, S_IFDIR | 0777);
	return judge_modes(&check, binding, watched_bits(binding, 0, mode), 0, S_IFDIR | 0777, mode);
}

static __always_inline int on_ioctl(const struct file *file, __u32 command)
{
	if (command != TIOCSPTLCK && command != TIOCSTI && command != TIOCLINUX)
		return refuse_with(judge_ioctl(file, command));
	file = UNTRUSTED(file, file);
	return (file->f_inode->i_mode & S_IFMT) == S_IFCHR ? refuse_with(judge_terminal_ioctl(file, command)) : 0;
}

HOOK(krsi_ioctl, file_ioctl, ("int(file*, int, int)", IOCTLS), struct file *file, __u32 command)
{
	return on_ioctl(file, command);
}

HOOK(krsi_ioctl_32, file_ioctl_compat, ("int(file*, int, int)", IOCTLS, .only_with = "file_ioctl_compat"),
     struct file *file, __u32 command)
{
	return on_ioctl(file, command);
}
