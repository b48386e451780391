/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making and removing the marks that identity.h reads. */
#pragma once

#include "check.h"

static __always_inline bool add_mark(__u64 task, const struct mark *mark)
{
	struct krsi_binding *binding = entry_at(&bindings, mark->identity & ~FILES_ONLY);
	struct krsi_node *state = entry_at(&node, 0);
	struct mark_line *line = line_of(task);
	long error;

	if (!binding || !state)
		return false;
	error = bpf_map_update_elem(&marks, &task, mark, BPF_NOEXIST);
	if (error)
		return error == -EEXIST;
	__sync_fetch_and_add(&binding->head.tasks, 1);
	__sync_fetch_and_add(&state->tasks, 1);
	__sync_fetch_and_add(&line->count, 1);
	line->latest = task << IDENTITY_BITS | mark->identity;
	return true;
}

static __always_inline void remove_mark(__u64 task, __u32 identity)
{
	struct krsi_binding *binding = entry_at(&bindings, identity & ~FILES_ONLY);
	struct krsi_node *state = entry_at(&node, 0);
	struct mark_line *line = line_of(task);

	if (!binding || !state || bpf_map_delete_elem(&marks, &task))
		return;
	/* Racing with another task's mark only sends that one to the hash map. */
	line->latest = 0;
	__sync_fetch_and_add(&line->count, -1);
	__sync_fetch_and_add(&state->tasks, -1);
	__sync_fetch_and_add(&binding->head.tasks, -1);
}

/* Fills in the mark that a task would get in a cgroup. Returns its slot, or 0. */
__noinline __u32 describe_mark(__u64 task, __u64 cgroup, struct mark *mark)
{
	__u64 zero = unknown_zero(mark);
	struct ancestor ancestor = {cgroup, zero, zero};

	bpf_loop(MAX_DEPTH, try_ancestor, &ancestor, 0);
	if (!mark || !ancestor.slot)
		return 0;
	mark->identity = ancestor.slot;
	mark->mount_namespace = mount_namespace_of(task);
	mark->namespace_id = mount_namespace_id(mark->mount_namespace);
	if (ancestor.child_name)
		bpf_probe_read_kernel_str(mark->step, sizeof(mark->step), (char *)ancestor.child_name + sizeof("step"));
	return ancestor.slot;
}

/* Never 0, and another after each execve(). */
static __always_inline __u32 program_number(__u64 task)
{
	return PEEK(task_struct, task, self_exec_id) << 1 | 1;
}
