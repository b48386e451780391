/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the mount by which the job's namespace holds a file, for hooks that are given none, or one of the job's own.
 * Of several, it is the one whose root is nearest the file: Slurm's private /tmp, and not the disk that has it.
 *
 * It reads the namespace's own tree, so other jobs' mounts cost nothing. Each step from one mount of a file
 * system to the next is cached, under a key that changes whenever the namespace's mounts do.
 */
#pragma once

#include "check.h"

#define MAX_STARTS 8
#define COVERED (1U << 30) /* added to a distance */

/* In place of a mount: before the first, and the question whether there is at most one. */
#define START 0
#define ONLY 1

enum search_stage { SEARCH_START, SEARCH_RECALL, SEARCH_DOWN, SEARCH_UP, SEARCH_MEASURE, SEARCH_DONE };

struct mount_search {
	__u64 leaf, super, namespace;
	__u64 key, event; /* of the namespace and file system, and of the namespace's last change */
	__u64 best, candidate, cursor;
	__u32 distance, best_distance;
	__u8 stage, starts;
	__u8 count; /* of candidates, up to 2 */
};

static __always_inline __u64 question_of(const struct mount_search *search, __u64 after)
{
	return krsi_mix(search->key + search->event, after);
}

static __always_inline __u64 key_of_mounts(__u64 namespace_id, __u64 super)
{
	return krsi_mix(krsi_mix(0, namespace_id), super);
}

/* Other CPUs may be writing the entry, so it vouches for itself. An expiring mount can outlast its event. */
static __always_inline bool recall(const struct mount_search *search, __u64 after, __u64 *mount)
{
	__u64 question = question_of(search, after);
	volatile struct cached_mount *entry = &caches.mounts[question % MOUNT_CACHE_SIZE];

	*mount = entry->mount;
	return entry->stamp == krsi_mix(question, *mount) &&
	       (!*mount || PEEK(mount, *mount, mnt_ns) == search->namespace);
}

static __always_inline void remember(const struct mount_search *search, __u64 after, __u64 mount)
{
	__u64 question = question_of(search, after);
	volatile struct cached_mount *entry = &caches.mounts[question % MOUNT_CACHE_SIZE];

	entry->mount = mount;
	entry->stamp = krsi_mix(question, mount);
}

/* A mount that another lies directly on top of gives no name that the job could use. */
static __always_inline bool is_covered(__u64 mount, __u64 root)
{
	__u64 newest = PEEK(mount, mount, mnt_mounts.prev);

	return newest != mount + OFFSET(mount, mnt_mounts) &&
	       PEEK(mount, newest - OFFSET(mount, mnt_child), mnt_mountpoint) == root;
}

/* Goes one dentry towards the candidate's root. */
static __always_inline void measure(struct mount_search *search)
{
	__u64 dentry = search->cursor, root = PEEK(mount, search->candidate, mnt.mnt_root);

	search->cursor = PEEK(dentry, dentry, d_parent);
	search->distance++;
	if (dentry == root) {
		search->distance += is_covered(search->candidate, root) ? COVERED : 0;
		if (search->distance < search->best_distance)
			search->best = search->candidate, search->best_distance = search->distance;
	}
	if (dentry == root || dentry == search->cursor)
		search->stage = SEARCH_RECALL;
}

/* One step through the tree, parents first. Returns the mount that it comes to, or 0. */
static __always_inline __u64 step_through_tree(struct mount_search *search)
{
	__u64 mount = search->cursor, top = PEEK(mnt_namespace, search->namespace, root), from, link;

	if (mount == START)
		return top;
	if (search->stage == SEARCH_DOWN) {
		from = mount + OFFSET(mount, mnt_mounts);
	} else if (mount == top) {
		search->stage = SEARCH_DONE;
		return 0;
	} else {
		search->cursor = PEEK(mount, mount, mnt_parent);
		from = mount + OFFSET(mount, mnt_child);
	}
	link = PEEK(list_head, from, next);
	/* A mount that is removed under us links to itself. */
	search->stage = !link || link == mount + OFFSET(mount, mnt_child) ? SEARCH_START : SEARCH_UP;
	return link == search->cursor + OFFSET(mount, mnt_mounts) || search->stage == SEARCH_START
		       ? 0
		       : link - OFFSET(mount, mnt_child);
}

/* Returns true at the end. */
__noinline int search_mounts(struct mount_search *search)
{
	__u64 next, event;

	if (!search)
		return true;
	event = PEEK(mnt_namespace, search->namespace, event);
	if (search->stage == SEARCH_START || event != search->event) {
		search->event = event;
		search->candidate = START, search->best = search->count = 0, search->best_distance = ~0U;
		search->stage = SEARCH_RECALL;
		return ++search->starts > MAX_STARTS;
	}
	if (search->stage == SEARCH_MEASURE) {
		measure(search);
		return false;
	}
	if (search->stage != SEARCH_RECALL) {
		next = step_through_tree(search);
		if (next)
			search->cursor = next, search->stage = SEARCH_DOWN;
		if (next ? PEEK(mount, next, mnt.mnt_sb) != search->super : search->stage != SEARCH_DONE)
			return false;
		remember(search, search->candidate, next);
	} else if (!recall(search, search->candidate, &next)) {
		search->cursor = search->candidate;
		search->stage = SEARCH_DOWN;
		return false;
	}

	if (!next) {
		search->stage = SEARCH_DONE;
		return true;
	}
	search->candidate = next, search->cursor = search->leaf, search->distance = 0;
	search->count = search->count ? 2 : 1;
	search->stage = SEARCH_MEASURE;
	return false;
}

static long search_step(__u32 index, struct mount_search *search)
{
	return is_done(search_mounts(search));
}

/* Returns the namespace's address, and gives its id. */
static __always_inline __u64 job_namespace(__u64 *id)
{
	__u64 task = bpf_get_current_task(), namespace = mount_namespace_of(task);
	struct krsi_node *state;
	struct mark *mark;

	if (mount_namespace_id(namespace) == *id)
		return namespace;
	/* The id tells a freed namespace from one of the job's own at the same address. */
	mark = mark_of(task);
	if (mark && mount_namespace_id(mark->mount_namespace) == mark->namespace_id) {
		*id = mark->namespace_id;
		return mark->mount_namespace;
	}
	state = entry_at(&node, 0);
	*id = state ? state->host_namespace_id : 0;
	return state ? state->host_namespace : 0;
}

#define ROOT_EXEMPT KRSI_ROOT_COUNT /* a kernel object that only looks like a file */

/* A file system with no mount in the job's namespace: a container's own, or one that root unmounted under the job. */
static __always_inline __u32 root_of_unmounted(__u64 super, __u32 magic)
{
	if (PEEK(super_block, super, s_flags) & (SB_NOUSER | SB_KERNMOUNT))
		return ROOT_EXEMPT;
	switch (magic) {
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case SQUASHFS_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
	case FUSE_SUPER_MAGIC:
	case DEVPTS_SUPER_MAGIC:
		return KRSI_ROOT_NAMELESS;
	default:
		return KRSI_ROOT_UNKNOWN;
	}
}

static __always_inline bool is_mount(__u64 origin)
{
	return origin > ROOT_EXEMPT;
}

/*
 * Returns where a file's name comes from: its mount in the job's namespace, or else a root of the dictionary.
 * `mount` is the one that it was reached by, or 0. `namespace_id` is the binding's.
 */
__noinline __u64 find_origin(__u64 dentry, __u64 mount, __u64 namespace_id)
{
	__u64 holder = mount ? PEEK(mount, mount, mnt_ns) : 0, bindings_id = namespace_id;
	struct mount_search search = {.leaf = dentry, .namespace = job_namespace(&namespace_id)};
	__u32 magic;

	if (mount && holder == search.namespace)
		return mount;
	/* The binding has the newest step's namespace, and this task may be of a step that began in another. */
	if (bindings_id != namespace_id && holder && mount_namespace_id(holder) == bindings_id)
		return mount;
	search.super = PEEK(dentry, dentry, d_sb);
	magic = PEEK(super_block, search.super, s_magic);
	if (magic == PROC_SUPER_MAGIC || magic == SYSFS_MAGIC)
		return magic == SYSFS_MAGIC ? KRSI_ROOT_SYS : KRSI_ROOT_PROC;

	search.key = key_of_mounts(namespace_id, search.super);
	search.event = PEEK(mnt_namespace, search.namespace, event);
	if (!recall(&search, ONLY, &search.best)) {
		bpf_loop(MAX_STEPS, search_step, &search, 0);
		if (search.stage != SEARCH_DONE || (search.count && !search.best))
			return KRSI_ROOT_UNKNOWN;
		if (search.count <= 1)
			remember(&search, ONLY, search.best);
	}
	return search.best ? search.best : root_of_unmounted(search.super, magic);
}

/* The same, at once if the job's namespace is known to have only one mount of the file system. */
static __always_inline __u64 quick_origin(const struct dentry *dentry, __u64 mount, __u64 namespace_id)
{
	const struct task_struct *task = current_task();
	const struct mnt_namespace *namespace = task->nsproxy->mnt_ns;
	struct mount_search search = {.key = key_of_mounts(namespace_id, address_of(dentry->d_sb))};
	struct mark *mark;

	if (id_of_namespace(namespace) == namespace_id) {
		search.namespace = address_of(namespace), search.event = namespace->event;
	} else if ((mark = mark_of(address_of(task))) && mark->namespace_id == namespace_id &&
		   mount_namespace_id(mark->mount_namespace) == namespace_id) {
		search.namespace = mark->mount_namespace;
		search.event = PEEK(mnt_namespace, search.namespace, event);
	}
	if (search.namespace && recall(&search, ONLY, &search.best) && search.best)
		return search.best;
	return find_origin(address_of(dentry), mount, namespace_id);
}
