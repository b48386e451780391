/*
 * A file's name is its path in the mount namespace that Slurm gave the job (its "home"), by whatever
 * mount the job reached it. Strings from bpf_d_path() would change with a bind mount, and inode numbers
 * with a replaced file. Nothing is cached, because no hook reports a finished or a remote rename.
 */
#pragma once

#include "check.h"

#define MAX_STEPS (1 << 20)
#define ROOT_EXEMPT KRSI_ROOT_COUNT /* a kernel object that only looks like a file */

enum climb { CLIMB_PASSED_NAME, CLIMB_PASSED_MOUNT, CLIMB_AT_TOP, CLIMB_OFF_MOUNT };

static __always_inline void begin_climb(struct walk *walk)
{
	walk->dentry = walk->leaf;
	walk->mount = walk->leaf_mount;
	walk->mount_root = PEEK(mount, walk->mount, mnt.mnt_root);
	walk->depth = 0;
}

static __always_inline enum climb climb(struct walk *walk)
{
	__u64 parent;

	if (walk->dentry == walk->mount_root) {
		parent = PEEK(mount, walk->mount, mnt_parent);
		if (parent == walk->mount)
			return CLIMB_AT_TOP;
		walk->dentry = PEEK(mount, walk->mount, mnt_mountpoint);
		walk->mount = parent;
		walk->mount_root = PEEK(mount, parent, mnt.mnt_root);
		return parent ? CLIMB_PASSED_MOUNT : CLIMB_OFF_MOUNT;
	}
	parent = PEEK(dentry, walk->dentry, d_parent);
	if (!parent || parent == walk->dentry)
		return walk->mount ? CLIMB_OFF_MOUNT : CLIMB_AT_TOP;
	walk->ring[walk->depth++ % RING] = walk->dentry;
	walk->dentry = parent;
	return CLIMB_PASSED_NAME;
}

__noinline __u64 home_namespace(__u64 usual_id)
{
	__u64 current = mount_namespace_of(bpf_get_current_task());
	struct krsi_node *state;
	struct mark *mark;

	if (PEEK(mnt_namespace, current, seq) == usual_id)
		return current;
	/* The id tells a freed namespace from one of the job's own at the same address. */
	mark = mark_of(bpf_get_current_task());
	if (mark && PEEK(mnt_namespace, mark->mount_namespace, seq) == mark->namespace_id)
		return mark->mount_namespace;
	state = entry_at(&node, 0);
	return state ? state->host_namespace : 0;
}

struct search {
	struct walk *walk;
	__u64 *hint;
	__u64 home;
	__u64 link; /* in the file system's list of mounts, which is read from its newest */
	__u64 head;
	__u8 climbing, laps, found, seen;
};

/* Climbs from the current mount, and moves to the next of home's mounts if this one doesn't hold the file. */
static long search_step(__u32 index, struct search *search)
{
	struct walk *walk = search->walk;
	__u64 link = search->link, mount;

	if (search->climbing) {
		enum climb result = climb(walk);

		search->found = result == CLIMB_AT_TOP;
		search->climbing = result != CLIMB_OFF_MOUNT;
		return search->found;
	}

	/* A mount that is removed under us leads nowhere, so start again. */
	search->link = PEEK(list_head, link, prev) ?: search->head;
	if (link == search->head)
		return ++search->laps > 1;
	mount = link - OFFSET(mount, mnt_instance);
	if (PEEK(mount, mount, mnt_ns) != search->home)
		return 0;
	if (search->laps && !search->seen)
		*search->hint = mount;
	search->seen = search->climbing = true;
	walk->leaf_mount = mount;
	begin_climb(walk);
	return 0;
}

/* A file system with no mount in home: a container's own, or one that root unmounted under the job. */
static __always_inline __u32 root_of_stranger(__u64 super)
{
	if (PEEK(super_block, super, s_flags) & (SB_NOUSER | SB_KERNMOUNT))
		return ROOT_EXEMPT;
	switch (PEEK(super_block, super, s_magic)) {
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

/* Climbs from the walk's leaf, and sets its leaf_mount to one of home's. Returns the root that it reached. */
__noinline __u32 locate(struct check *check)
{
	struct search search = {};
	struct krsi_binding *binding;
	__u32 root = KRSI_ROOT_FILES;
	__u64 super, magic;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return KRSI_ROOT_UNKNOWN;
	search.walk = &check->walk;
	search.home = home_namespace(binding->head.namespace_id);
	super = PEEK(dentry, check->walk.leaf, d_sb);
	search.link = search.head = super + OFFSET(super_block, s_mounts);
	search.hint = &binding->mount_hints[krsi_mix(0, super) % KRSI_MOUNT_HINTS];

	if (check->walk.leaf_mount && PEEK(mount, check->walk.leaf_mount, mnt_ns) == search.home) {
		search.climbing = true;
	} else if (magic = PEEK(super_block, super, s_magic), magic == PROC_SUPER_MAGIC || magic == SYSFS_MAGIC) {
		root = magic == SYSFS_MAGIC ? KRSI_ROOT_SYS : KRSI_ROOT_PROC;
		check->walk.leaf_mount = 0;
		search.climbing = true;
	} else {
		/* Every other job's namespace has mounts in the list too. The hint says where home's begin. */
		__u64 hint = *search.hint;

		if (PEEK(mount, hint, mnt.mnt_sb) == super && PEEK(mount, hint, mnt_ns) == search.home)
			search.link = hint + OFFSET(mount, mnt_instance);
	}
	if (search.climbing)
		begin_climb(&check->walk);

	FORGET_FROM(search, climbing);
	bpf_loop(MAX_STEPS, search_step, &search, 0);
	if (search.found)
		return root;
	return search.seen || search.climbing || search.laps < 2 ? KRSI_ROOT_UNKNOWN : root_of_stranger(super);
}
