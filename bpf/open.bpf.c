/* Opening a file: read and write, and a last look at the mode of a new one. */
#include "modes.h"
#include "shortcut.h"

#define O_TRUNC 01000
#define FMODE_CREATED 0x100000

SEC("lsm/file_open")
int BPF_PROG(krsi_open, struct file *file)
{
	__u32 slot = file_slot(), mode, ops = 0;
	struct krsi_binding *binding;
	struct inode *inode;

	if (!slot || !(binding = entry_at(&bindings, slot)))
		return 0;
	mode = file->f_mode;
	if (mode & FMODE_READ)
		ops |= KRSI_OP_BIT(READ);
	/* The create hook has judged the writing of a new file, but had to predict its mode. */
	if (mode & FMODE_CREATED)
		ops |= KRSI_OP_BIT(SET_MODE);
	else if ((mode & FMODE_WRITE) || (file->f_flags & O_TRUNC))
		ops |= KRSI_OP_BIT(WRITE);
	ops &= binding->head.needs;
	if (!ops)
		return 0;
	inode = file->f_inode;
	if ((ops & KRSI_OP_BIT(SET_MODE)) &&
	    !(gained_bits(0, inode->i_mode) & binding->policy.ops[KRSI_OP_SET_MODE].loud))
		ops &= ~KRSI_OP_BIT(SET_MODE);
	if (!ops || is_certainly_quiet(file, slot, ops) || is_exempt(inode->i_sb))
		return 0;

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_WRITE, KRSI_NO_CHOICE);
	aim_at_file(&check, file);
	if (ops & ~KRSI_OP_BIT(SET_MODE)) {
		place_file(&check, &binding->policy, ops);
		if ((ops & KRSI_OP_BIT(WRITE)) && judge(&check))
			return refuse_with(check.error);
		check.op = KRSI_OP_READ;
		if ((ops & KRSI_OP_BIT(READ)) && judge(&check))
			return refuse_with(check.error);
	}
	if (!(ops & KRSI_OP_BIT(SET_MODE)))
		return 0;
	check.only_denials = true;
	describe_modes(&check, 0, inode->i_mode, inode->i_mode);
	return refuse_with(judge_modes(&check));
}
