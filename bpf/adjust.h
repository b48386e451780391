/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changing how a process runs: adjust and adjusted. adjust.bpf.c has the system calls. */
#pragma once

#include "peers.h"

#define ADJUSTING (OP(ADJUST) | OP(ADJUSTED))

static __always_inline int on_adjust(__u64 target)
{
	return on_process(bpf_get_current_task(), target, KRSI_OP_ADJUST, KRSI_OP_ADJUSTED, KRSI_NO_VALUE);
}

/* For a file of procfs. Returns the task that writing to it would adjust, as with oom_score_adj; or 0. */
__noinline __u64 task_behind(__u64 file)
{
	char name[sizeof("mem") + 1] = {};

	bpf_probe_read_kernel_str(name, sizeof(name), (void *)PEEK(file, file, f_path.dentry, d_name.name));
	if (IS_TEXT(name, "mem")) /* that is tracing */
		return 0;
	return task_of_pid(PEEK(proc_inode, PEEK(file, file, f_inode) - OFFSET(proc_inode, vfs_inode), pid));
}
