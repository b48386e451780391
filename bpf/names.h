/*
 * A file's name is its path in the mount namespace that Slurm gave the job (its "home"), by whatever
 * mount the job reached it. Strings from bpf_d_path() would change with a bind mount, and inode numbers
 * with a replaced file. No name is cached, because no hook reports a finished or a remote rename.
 */
#pragma once

#include "mounts.h"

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

	if (mount_namespace_id(current) == usual_id)
		return current;
	/* The id tells a freed namespace from one of the job's own at the same address. */
	mark = mark_of(bpf_get_current_task());
	if (mark && mount_namespace_id(mark->mount_namespace) == mark->namespace_id)
		return mark->mount_namespace;
	state = entry_at(&node, 0);
	return state ? state->host_namespace : 0;
}

struct climb_loop {
	struct walk *walk;
	__u64 result;
};

static long climb_step(__u32 index, struct climb_loop *loop)
{
	loop->result = climb(loop->walk);
	return loop->result >= CLIMB_AT_TOP;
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
	struct krsi_binding *binding;
	struct climb_loop loop = {};
	__u32 root = KRSI_ROOT_FILES;
	__u64 home;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return KRSI_ROOT_UNKNOWN;
	home = home_namespace(binding->head.namespace_id);
	if (!check->walk.leaf_mount || PEEK(mount, check->walk.leaf_mount, mnt_ns) != home) {
		__u64 super = PEEK(dentry, check->walk.leaf, d_sb), magic = PEEK(super_block, super, s_magic);

		if (magic == PROC_SUPER_MAGIC || magic == SYSFS_MAGIC) {
			root = magic == SYSFS_MAGIC ? KRSI_ROOT_SYS : KRSI_ROOT_PROC;
			check->walk.leaf_mount = 0;
		} else {
			bool is_certain = find_mount(&check->search, home, super);

			if (!check->walk.leaf_mount)
				return is_certain ? root_of_stranger(check->search.super) : KRSI_ROOT_UNKNOWN;
		}
	}
	loop.walk = &check->walk;
	begin_climb(loop.walk);
	FORGET_FROM(loop, result);
	bpf_loop(MAX_STEPS, climb_step, &loop, 0);
	return loop.result == CLIMB_AT_TOP ? root : KRSI_ROOT_UNKNOWN;
}
