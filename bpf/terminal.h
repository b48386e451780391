/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Terminals: terminal. One is the job's if the job made it, or leads its session. */
#pragma once

#include <asm/ioctls.h>

#include "files.h"
#include "shares.h"

#define DEVICE(major, minor) ((major) << 20 | (minor))
#define CONSOLES_MAJOR 4
#define FIRST_SERIAL_PORT DEVICE(CONSOLES_MAJOR, 64)
#define DEV_CONSOLE DEVICE(5, 1)
#define DEV_PTMX DEVICE(5, 2)

static __always_inline __u64 controlling_terminal(void)
{
	return PEEK(task_struct, bpf_get_current_task(), signal, tty);
}

__noinline int is_jobs_terminal(__u64 tty, __u32 slot)
{
	__u64 leader = task_of_pid(PEEK(tty_struct, tty, ctrl.session));

	return maker_of(tty) == slot || (leader && slot_of(leader) == slot);
}

enum terminal { NO_TERMINAL, OWN_TERMINAL, OTHER_TERMINAL };

/* For a character device that is being opened. /dev/tty already opens the task's own, whoever made it. */
__noinline enum terminal terminal_of(__u64 file, __u32 slot)
{
	__u64 inode = PEEK(file, file, f_inode), own = controlling_terminal(), tty;
	__u32 device = PEEK(inode, inode, i_rdev);

	if (device == DEV_CONSOLE || (device >= DEVICE(CONSOLES_MAJOR, 0) && device < FIRST_SERIAL_PORT))
		return PEEK(tty_struct, own, driver, major) == CONSOLES_MAJOR ? OWN_TERMINAL : OTHER_TERMINAL;
	if (device == DEV_PTMX || PEEK(inode, inode, i_sb, s_magic) != DEVPTS_SUPER_MAGIC ||
	    !(tty = PEEK(file, file, f_path.dentry, d_fsdata)))
		return NO_TERMINAL;
	return tty == own || is_jobs_terminal(tty, slot) ? OWN_TERMINAL : OTHER_TERMINAL;
}

/* Nobody can open a new terminal until whoever holds its master has unlocked it. */
__noinline int note_terminal(__u64 file)
{
	if (PEEK(file, file, f_inode, i_rdev) == DEV_PTMX)
		note_maker(PEEK(tty_file_private, PEEK(file, file, private_data), tty, link), file_slot());
	return 0;
}

/* For a character device, which is UNTRUSTED. */
static __always_inline __u32 judge_terminal_ioctl(const struct file *file, __u32 command)
{
	struct krsi_binding *binding;
	__u32 slot;

	if (command == TIOCSPTLCK)
		return note_terminal(address_of(file)), 0;
	slot = current_slot();
	if (!(binding = binding_needing(slot, OP(TERMINAL))))
		return 0;
	/* The kernel lets a user push input only into the task's own. */
	return judge_special_file(binding, slot, file, KRSI_OP_TERMINAL,
				  is_jobs_terminal(controlling_terminal(), slot));
}
