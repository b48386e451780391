/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Marks a job's tasks. A task is marked when it takes a user's uid inside a bound cgroup, or is moved
 * there with one. The mark is inherited and outlasts setuid programs and moves to other cgroups.
 * These programs stay attached for as long as anything is loaded.
 */
#include "marks.h"
#include "shares.h"

#define MAX_THREADS (1 << 20)

/* These two come first, so that no mark is ever made that could be missed. */
HOOK(krsi_task_free, task_free, ("void(task_struct*)", EVERY_POLICY), struct task_struct *task)
{
	__u32 identity = marked_identity(address_of(task));
	struct krsi_node *state = entry_at(&node, 0);

	if (identity)
		remove_mark(address_of(task), identity);
	if (state && state->logger_pid == task->pid)
		state->logger_pid = 0;
	return 0;
}

HOOK(krsi_fork, task_alloc, ("int(task_struct*, int)", EVERY_POLICY), struct task_struct *child)
{
	__u64 parent = bpf_get_current_task();
	__u32 identity = marked_identity(parent);
	struct krsi_binding *binding;
	struct krsi_node *state;
	struct mark *mark;

	if (!identity)
		return 0;
	/* slurmstepd's identity is no slot, so it has no share to run out of. */
	binding = entry_at(&bindings, identity);
	state = entry_at(&node, 0);
	if (binding && state && !KRSI_HAS_ROOM_FOR_TASK(binding->head.tasks, state->tasks)) {
		count_limit_hit(binding, KRSI_TASKS);
		return -EAGAIN;
	}
	mark = mark_of(parent);
	return mark && add_mark(address_of(child), mark) ? 0 : -EAGAIN;
}

static long seek_init(__u32 index, __u64 *task)
{
	if (PEEK(task_struct, *task, tgid) <= 1)
		return 1;
	*task = PEEK(task_struct, *task, real_parent);
	return 0;
}

/* The proof also notes PID 1's mount namespace, which names files for tasks that Slurm gave none. */
static __always_inline int answer_probe(struct krsi_node *state)
{
	__u64 task = bpf_get_current_task();

	bpf_loop(MAX_DEPTH, seek_init, &task, 0);
	state->host_namespace = mount_namespace_of(task);
	state->host_namespace_id = mount_namespace_id(state->host_namespace);
	return -KRSI_PROBE_ERROR;
}

/* For srun --pty, slurmstepd takes the user's real uid for a moment. No program that it ran since could give it back.
 */
static __always_inline bool gives_uid_back(__u64 task, const struct cred *new)
{
	struct mark *mark = new->uid.val ? 0 : mark_of(task);

	return mark && mark->borrowed_in == program_number(task);
}

HOOK(krsi_setuid, task_fix_setuid, ("int(cred*, cred*, int)", EVERY_POLICY), struct cred *new)
{
	const struct task_struct *task = current_task();
	struct krsi_node *state = entry_at(&node, 0);
	__u64 address = bpf_get_current_task();
	__u32 identity = marked_identity(address);
	struct krsi_binding *binding;
	struct mark mark = {};

	if (state && state->probing && new->suid.val == KRSI_PROBE_UID)
		return answer_probe(state);
	if ((identity & FILES_ONLY) || (identity && gives_uid_back(address, new)))
		remove_mark(address, identity);
	else if (identity)
		return 0;

	/* glibc changes the uid of every thread, but only slurmstepd's first opens files for the user. */
	if (!new->uid.val && (!new->fsuid.val || task->pid != task->tgid))
		return 0;
	binding = entry_at(&bindings, describe_mark(address, PEEK(task_struct, address, cgroups, dfl_cgrp), &mark));
	if (!binding || !mark.identity)
		return 0;
	if (binding->head.is_refused && new->uid.val)
		return -EPERM;
	/* With no policy to judge its files, slurmstepd needs no mark, and there may be no room for one. */
	if (binding->head.is_refused && !binding->generation)
		return 0;

	if (new->uid.val)
		binding->head.namespace_id = mark.namespace_id;
	else
		mark.identity |= FILES_ONLY;
	if (!new->suid.val)
		mark.borrowed_in = program_number(address);
	return add_mark(address, &mark) ? 0 : -EAGAIN;
}

struct migration {
	struct mark mark;
	__u64 head, link;
};

static long mark_thread(__u32 index, struct migration *migration)
{
	migration->link = PEEK(list_head, migration->link, next);
	if (!migration->link || migration->link == migration->head)
		return 1;
	add_mark(migration->link - OFFSET(task_struct, thread_node), &migration->mark);
	return 0;
}

/* Root moved a user's process into a cgroup. Watching for that keeps cgroups off every other hook's path. */
TRACEPOINT(krsi_arrival, cgroup_attach_task, ("void(void*, cgroup*, int*, task_struct*, int)", EVERY_POLICY),
	   struct cgroup *cgroup, const char *path, struct task_struct *task, bool all_threads)
{
	__u32 old_slot = marked_identity(address_of(task)), slot;
	struct krsi_binding *left = entry_at(&bindings, old_slot);
	struct migration migration = {};

	if (PEEK(cgroup, address_of(cgroup), root, hierarchy_id))
		return 0;
	slot = describe_mark(address_of(task), address_of(cgroup), &migration.mark);
	if (left && old_slot && old_slot != slot)
		left->has_strays = true;
	if (!slot || !PEEK(task_struct, address_of(task), real_cred, uid.val))
		return 0;
	add_mark(address_of(task), &migration.mark);
	migration.head = migration.link =
		PEEK(task_struct, address_of(task), signal) + OFFSET(signal_struct, thread_head);
	if (all_threads)
		bpf_loop(MAX_THREADS, mark_thread, &migration, 0);
	return 0;
}
