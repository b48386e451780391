/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looking into another process: trace and traced. */
#include "peers.h"

#define PTRACE_MODE_ATTACH 0x02
#define PTRACE_MODE_NOAUDIT 0x04
#define PTRACE_MODE_FSCREDS 0x08
#define TRACING (OP(TRACE) | OP(TRACED))

/* The checks that ask for no audit only blank a few addresses in /proc/PID/stat; `ps` makes hundreds. */
HOOK(krsi_trace, ptrace_access_check, ("int(task_struct*, int)", TRACING), struct task_struct *target,
     unsigned int mode)
{
	bool reads_proc = (mode & (PTRACE_MODE_ATTACH | PTRACE_MODE_FSCREDS)) == PTRACE_MODE_FSCREDS;

	if (mode & PTRACE_MODE_NOAUDIT)
		return 0;
	return on_process(bpf_get_current_task(), address_of(target), KRSI_OP_TRACE, KRSI_OP_TRACED,
			  reads_proc ? KRSI_BIT(KRSI_TRACE_BY_PROC) : KRSI_NO_VALUE);
}

HOOK(krsi_trace_me, ptrace_traceme, ("int(task_struct*)", TRACING), struct task_struct *parent)
{
	return on_process(address_of(parent), bpf_get_current_task(), KRSI_OP_TRACE, KRSI_OP_TRACED, KRSI_NO_VALUE);
}
