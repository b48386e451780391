/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening a file: read and write, and a last look at the mode of a new one. Some files stand for other things. */
#include "adjust.h"
#include "glance.h"
#include "modes.h"
#include "terminal.h"

#define O_TRUNC 01000
#define FMODE_CREATED 0x100000
#define SPECIAL_FILES (OP(TERMINAL) | OP(IPC))

/* These take an UNTRUSTED file. */

static __always_inline int on_process_file(const struct file *file)
{
	__u64 target = file->f_inode->i_sb->s_magic == PROC_SUPER_MAGIC ? task_behind(address_of(file)) : 0;

	return target ? on_adjust(target) : 0;
}

static __always_inline __u32 judge_if_special(const struct krsi_binding *binding, __u32 slot, const struct file *file)
{
	const struct inode *inode = file->f_inode;
	__u32 type = inode->i_mode & S_IFMT;
	enum terminal terminal;

	if (type == S_IFREG && inode->i_sb->s_magic == MQUEUE_MAGIC)
		return judge_special_file(binding, slot, file, KRSI_OP_IPC,
					  maker_of(address_of(file->f_path.dentry)) == slot);
	if (type != S_IFCHR || !(terminal = terminal_of(address_of(file), slot)))
		return 0;
	return judge_special_file(binding, slot, file, KRSI_OP_TERMINAL, terminal == OWN_TERMINAL);
}

static __always_inline int on_open(const struct file *file, __u32 mode, __u32 flags, struct krsi_binding *binding,
				   __u32 slot)
{
	krsi_op_set ops = 0;
	struct check check;
	__u64 bits = 0;

	if (mode & FMODE_READ)
		ops |= OP(READ);
	/* The create hook has judged the writing of a new file, but had to predict its mode. */
	if (mode & FMODE_CREATED)
		ops |= OP(SET_MODE);
	else if ((mode & FMODE_WRITE) || (flags & O_TRUNC))
		ops |= OP(WRITE);
	if (!(ops &= binding->filter.needs))
		return 0;
	if ((ops & OP(SET_MODE)) && !(bits = watched_bits(binding, 0, file->f_inode->i_mode)) &&
	    !(ops &= ~OP(SET_MODE)))
		return 0;
	if (!might_be_watched(file, binding, slot, ops))
		return 0;

	begin_check(&check, binding, slot, KRSI_OP_WRITE, KRSI_NO_VALUE);
	match_file(&check, binding, set_file(&check, file), ops);
	if (!(ops &= check.match.watched) || is_exempt(file->f_inode->i_sb))
		return 0;
	if ((ops & OP(WRITE)) && judge_file(&check, binding))
		return refuse_with(check.error);
	check.op = KRSI_OP_READ;
	if ((ops & OP(READ)) && judge_file(&check, binding))
		return refuse_with(check.error);
	check.only_denials = true;
	mode = file->f_inode->i_mode;
	return refuse_with(judge_modes(&check, binding, bits, 0, mode, mode));
}

HOOK(krsi_open, file_open, ("int(file*)", CHANGES | OP(READ) | SPECIAL_FILES | ADJUSTING), struct file *file)
{
	struct krsi_binding *binding;
	__u32 slot, error;
	int result;

	if ((file->f_mode & FMODE_WRITE) && (result = on_process_file(UNTRUSTED(file, file))))
		return refuse_with(-result);
	slot = file_slot();
	if (!slot || !(binding = entry_at(&bindings, slot)))
		return 0;
	if ((binding->filter.needs & SPECIAL_FILES) && (error = judge_if_special(binding, slot, UNTRUSTED(file, file))))
		return refuse_with(error);
	return on_open(UNTRUSTED(file, file), file->f_mode, file->f_flags, binding, slot);
}
