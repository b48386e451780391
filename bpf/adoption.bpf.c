/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Marks the tasks of a job that was running before it had a binding. Once its cgroup is bound, the iterator finds each
 * task that exists, and the tracepoint each that is made meanwhile, so none can keep ahead by forking.
 */
#include "marks.h"

static long seek_roots_task(__u32 index, __u64 *task)
{
	if (!PEEK(task_struct, *task, real_cred, uid.val))
		return 1;
	*task = PEEK(task_struct, *task, real_parent);
	return 0;
}

/* Returns false if it needs a mark, and there is no room. */
__noinline int adopt(__u64 task)
{
	struct krsi_node *state = entry_at(&node, 0);
	struct krsi_binding *binding;
	struct mark mark = {};
	__u64 starter = task;

	if (!state || marked_identity(task) || !PEEK(task_struct, task, real_cred, uid.val))
		return true;
	/* It may be in a mount namespace of its own by now, but slurmstepd is in the job's. */
	bpf_loop(MAX_DEPTH, seek_roots_task, &starter, 0);
	binding = entry_at(&bindings, describe_mark(starter, PEEK(task_struct, task, cgroups, dfl_cgrp), &mark));
	if (!binding || !binding->is_adopted)
		return true;
	if (PEEK(task_struct, starter, tgid) > 1)
		binding->head.namespace_id = mark.namespace_id;
	if (!PEEK(task_struct, task, real_cred, suid.val))
		mark.borrowed_in = program_number(task);
	return state->tasks + KRSI_SPARE_TASKS < KRSI_MAX_TASKS && add_mark(task, &mark);
}

TRACEPOINT(krsi_birth, sched_process_fork, ("void(void*, task_struct*, task_struct*)", KRSI_NEEDS_ADOPTION),
	   struct task_struct *parent, struct task_struct *child)
{
	adopt(address_of(child));
	return 0;
}

/* Writes a byte for each task that it had to leave. */
TASK_ITERATOR(krsi_adopt, KRSI_NEEDS_ADOPTION, struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	char failure = '!';

	if (task && !adopt(address_of(task)))
		bpf_seq_write(context->meta->seq, &failure, sizeof(failure));
	return 0;
}
