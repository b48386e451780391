/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening a file: read and write, and a last look at the mode of a new one. */
#include "modes.h"
#include "unrolled.h"

#define O_TRUNC 01000
#define FMODE_CREATED 0x100000

HOOK(krsi_open, file_open, ("int(file*)", CHANGES | OP(READ)), struct file *file)
{
	__u32 slot = file_slot(), mode;
	struct krsi_binding *binding;
	krsi_op_set ops = 0;
	struct check check;
	__u64 bits = 0;

	if (!slot || !(binding = entry_at(&bindings, slot)))
		return 0;
	mode = file->f_mode;
	if (mode & FMODE_READ)
		ops |= OP(READ);
	/* The create hook has judged the writing of a new file, but had to predict its mode. */
	if (mode & FMODE_CREATED)
		ops |= OP(SET_MODE);
	else if ((mode & FMODE_WRITE) || (file->f_flags & O_TRUNC))
		ops |= OP(WRITE);
	if (!(ops &= binding->filter.needs))
		return 0;
	file = UNTRUSTED(file, file);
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
