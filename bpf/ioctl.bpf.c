/* File systems' own ioctls: write, and for a btrfs subvolume or snapshot, set-mode or read too. */
#include "ioctls.h"
#include "modes.h"

/* Global, so that the verifier reads the judging once, and not once for each row of the table. */
__noinline __u32 effect_of_ioctl(__u32 magic, __u32 command)
{
	return krsi_ioctl_effect(magic, command);
}

/* For a file that could be anywhere: any rule that could deny, does. */
static __always_inline __u32 judge_anywhere(struct check *check, const struct krsi_policy *policy)
{
	check->place = policy->roots[KRSI_ROOT_UNKNOWN];
	return judge(check);
}

static __always_inline int on_ioctl(const struct file *file, __u32 command)
{
	__u32 slot = file_slot(), type, effect;
	struct krsi_binding *binding;
	struct inode *inode;

	if (!slot)
		return 0;
	inode = file->f_inode;
	type = inode->i_mode & S_IFMT;
	if ((type != S_IFREG && type != S_IFDIR) || !(effect = effect_of_ioctl(inode->i_sb->s_magic, command)) ||
	    (effect == KRSI_IOCTL_SETS_FLAGS && has_flags_hook(inode)) || is_exempt(inode->i_sb) ||
	    !(binding = entry_at(&bindings, slot)))
		return 0;

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_WRITE, KRSI_NO_CHOICE);
	aim_at_file(&check, file);
	place_file(&check, &binding->policy, KRSI_OP_BIT(WRITE));
	if (effect == KRSI_IOCTL_CHANGES_ANY_FILE || (effect >= KRSI_IOCTL_CHANGES_ENTRY && check.place.guards_entries)
		    ? judge_anywhere(&check, &binding->policy)
		    : judge(&check))
		return refuse_with(check.error);
	if (effect == KRSI_IOCTL_MAKES_SNAPSHOT) {
		check.op = KRSI_OP_READ;
		return refuse_with(judge_anywhere(&check, &binding->policy));
	}
	if (effect != KRSI_IOCTL_MAKES_SUBVOLUME)
		return 0;
	describe_modes(&check, 0, S_IFDIR | 0777, created_mode(inode, S_IFDIR | 0777));
	return refuse_with(judge_modes(&check));
}

SEC("lsm/file_ioctl")
int BPF_PROG(krsi_ioctl, struct file *file, __u32 command)
{
	return on_ioctl(file, command);
}

SEC("lsm/file_ioctl_compat")
int BPF_PROG(krsi_ioctl_32, struct file *file, __u32 command)
{
	return on_ioctl(file, command);
}
