/* Which job a task belongs to. identity.bpf.c keeps the marks that are read here. */
#pragma once

#include "maps.h"

/* An identity is a slot, with this bit while slurmstepd only borrows the user's uid to open files. */
#define FILES_ONLY 0x8000
#define IDENTITY_BITS 16

static __always_inline struct mark_line *line_of(__u64 task)
{
	return entry_at(&mark_lines, (task * 0x9e3779b97f4a7c15ULL) >> (64 - MARK_LINE_BITS));
}

static __always_inline struct mark *mark_of(__u64 task)
{
	return bpf_map_lookup_elem(&marks, &task);
}

static __always_inline __u32 marked_identity(__u64 task)
{
	struct mark_line *line = line_of(task);
	struct mark *mark;
	__u64 difference;

	if (!line || !line->count)
		return 0;
	difference = *(volatile __u64 *)&line->latest ^ (task << IDENTITY_BITS);
	if (!(difference >> IDENTITY_BITS))
		return difference;
	mark = mark_of(task);
	return mark ? mark->identity : 0;
}

/* The binding that `krsi confine` gave to a task's real uid. */
__noinline __u32 user_identity(__u64 task)
{
	__u32 uid = PEEK(cred, PEEK(task_struct, task, real_cred), uid.val);
	struct krsi_node *state = entry_at(&node, 0);
	__u32 *slot = bpf_map_lookup_elem(&users, &uid);

	if (slot)
		return *slot;
	return state && uid >= KRSI_FIRST_HUMAN_UID && uid != KRSI_NOBODY_UID ? state->everyone_slot : 0;
}

static __always_inline __u32 identity_of(__u64 task)
{
	__u32 identity = marked_identity(task);
	struct krsi_node *state;

	if (identity)
		return identity;
	state = entry_at(&node, 0);
	return state && state->user_bindings ? user_identity(task) : 0;
}

/* The slot whose rules bind a task, or 0. */
static __always_inline __u32 slot_of(__u64 task)
{
	__u32 identity = identity_of(task);

	return identity & FILES_ONLY ? 0 : identity;
}

static __always_inline __u32 current_slot(void)
{
	return slot_of(bpf_get_current_task());
}

static __always_inline bool slot_needs(__u32 slot, __u32 needs)
{
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	return binding && (binding->head.needs & needs);
}

static __always_inline __u64 binding_id(__u32 slot)
{
	struct krsi_binding *binding = entry_at(&bindings, slot);

	return binding ? binding->head.id : 0;
}

/* Code that every program carries uses PEEK: following a task's own pointer costs the verifier a search of all BTF. */
static __always_inline __u64 mount_namespace_of(__u64 task)
{
	return PEEK(nsproxy, PEEK(task_struct, task, nsproxy), mnt_ns);
}

static __always_inline __u64 current_program(void)
{
	return PEEK(mm_struct, PEEK(task_struct, bpf_get_current_task(), mm), exe_file);
}
