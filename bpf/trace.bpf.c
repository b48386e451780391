/* Looking into another process: trace and traced. */
#include "peers.h"

#define PTRACE_MODE_NOAUDIT 0x04

static __always_inline int on_trace(const struct task_struct *tracer, const struct task_struct *target)
{
	struct encounter encounter = {.doing = KRSI_OP_TRACE, .suffering = KRSI_OP_TRACED, .signal = KRSI_NO_CHOICE};

	encounter.actor_slot = slot_of(address_of(tracer));
	encounter.by_root = is_root(tracer->real_cred);
	set_target(&encounter, target);
	return judge_encounter(&encounter);
}

/* The quiet checks only blank a few addresses in /proc/PID/stat; `ps` makes hundreds. */
SEC("lsm/ptrace_access_check")
int BPF_PROG(krsi_trace, struct task_struct *target, unsigned int mode)
{
	return mode & PTRACE_MODE_NOAUDIT ? 0 : on_trace(bpf_get_current_task_btf(), target);
}

SEC("lsm/ptrace_traceme")
int BPF_PROG(krsi_trace_me, struct task_struct *parent)
{
	return on_trace(parent, bpf_get_current_task_btf());
}
