/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which job a task belongs to. identity.bpf.c keeps the marks that are read here. */
#pragma once

#include "maps.h"

/* An identity is a slot, with this bit while slurmstepd only borrows the user's uid to open files. */
#define FILES_ONLY 0x8000
#define IDENTITY_BITS 16
_Static_assert(KRSI_SLOTS <= FILES_ONLY, "too many slots for an identity");

static __always_inline struct mark_line *line_of(__u64 task)
{
	return &caches.mark_lines[(task * 0x9e3779b97f4a7c15ULL) >> (64 - MARK_LINE_BITS)];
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

	if (!line->count)
		return 0;
	difference = *(volatile __u64 *)&line->latest ^ (task << IDENTITY_BITS);
	if (!(difference >> IDENTITY_BITS))
		return difference;
	mark = mark_of(task);
	return mark ? mark->identity : 0;
}

/* The binding that `krsi confine` gave to a uid. */
static __always_inline __u32 slot_of_user(__u32 uid, __u32 everyone_slot)
{
	__u32 *slot = bpf_map_lookup_elem(&users, &uid);

	if (slot)
		return *slot;
	return uid >= KRSI_FIRST_HUMAN_UID && uid != KRSI_NOBODY_UID ? everyone_slot : 0;
}

__noinline __u32 user_identity(__u64 task, __u32 everyone_slot)
{
	return slot_of_user(PEEK(task_struct, task, real_cred, uid.val), everyone_slot);
}

static __always_inline __u32 identity_of(__u64 task)
{
	__u32 identity = marked_identity(task);
	struct krsi_node *state;

	if (identity)
		return identity;
	state = entry_at(&node, 0);
	return state && state->user_bindings ? user_identity(task, state->everyone_slot) : 0;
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

/* A slot's binding, if its policy has one of these needs. */
static __always_inline struct krsi_binding *binding_needing(__u32 slot, krsi_needs needs)
{
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	return binding && (binding->filter.needs & needs) ? binding : 0;
}

#define MAX_DEPTH 256

/* A walk up from a cgroup, to one that is bound. */
struct ancestor {
	__u64 cgroup;
	__u64 child_name;
	__u64 slot;
};

static long try_ancestor(__u32 index, struct ancestor *ancestor)
{
	__u64 directory = PEEK(cgroup, ancestor->cgroup, kn);
	__u64 id = PEEK(kernfs_node, directory, id);
	__u32 *slot = bpf_map_lookup_elem(&cgroups, &id);

	if (slot) {
		ancestor->slot = *slot;
		return 1;
	}
	ancestor->child_name = PEEK(kernfs_node, directory, name);
	ancestor->cgroup = PEEK(cgroup, ancestor->cgroup, self.parent);
	return !ancestor->cgroup;
}

static __always_inline __u64 mount_namespace_of(__u64 task)
{
	return PEEK(task_struct, task, nsproxy, mnt_ns);
}

/* The task that has a process id, or 0. */
static __always_inline __u64 task_of_pid(__u64 pid)
{
	__u64 link = pid ? PEEK(hlist_head, pid + OFFSET(pid, tasks), first) : 0;

	return link ? link - OFFSET(task_struct, pid_links) : 0;
}
