/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looking into another process: trace and traced. */
#include "peers.h"

#define PTRACE_MODE_NOAUDIT 0x04
#define TRACING (OP(TRACE) | OP(TRACED))

static __always_inline int on_trace(__u64 tracer, __u64 target)
{
	struct peers peers = {bpf_get_current_task(), target, slot_of(tracer), slot_of(target)};

	return judge_peers(&peers, KRSI_OP_TRACE, KRSI_OP_TRACED, KRSI_NO_VALUE,
			   !peers.actor_slot && (!peers.target_slot || is_root(tracer)));
}

/* The checks that ask for no audit only blank a few addresses in /proc/PID/stat; `ps` makes hundreds. */
HOOK(krsi_trace, ptrace_access_check, ("int(task_struct*, int)", TRACING), struct task_struct *target,
     unsigned int mode)
{
	return mode & PTRACE_MODE_NOAUDIT ? 0 : on_trace(bpf_get_current_task(), address_of(target));
}

HOOK(krsi_trace_me, ptrace_traceme, ("int(task_struct*)", TRACING), struct task_struct *parent)
{
	return on_trace(address_of(parent), bpf_get_current_task());
}
