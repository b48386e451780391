/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A file's name is its path in the mount namespace that Slurm gave the job, by whatever mount the job reached it.
 * Strings from bpf_d_path() would change with a bind mount, and inode numbers with a replaced file. No name is
 * cached, because no hook reports a finished or a remote rename.
 */
#pragma once

#include "mounts.h"

struct walk {
	__u64 dentry, mount;
	__u32 depth; /* names passed */
	__u32 limit;
};

#define NO_LIMIT (~0U)

enum walk_result { WALK_GOES_ON, WALK_AT_LIMIT, WALK_AT_TOP, WALK_OFF_MOUNT };

/* `origin` is from find_origin(). Without a mount, the walk ends at the root of the file system. */
static __always_inline void begin_walk(struct walk *walk, __u64 dentry, __u64 origin)
{
	walk->dentry = dentry;
	walk->mount = is_mount(origin) ? origin : 0;
}

static __always_inline enum walk_result leave_mount(struct walk *walk)
{
	__u64 parent = PEEK(mount, walk->mount, mnt_parent);

	if (parent == walk->mount)
		return WALK_AT_TOP;
	walk->dentry = PEEK(mount, walk->mount, mnt_mountpoint);
	walk->mount = parent;
	return parent ? WALK_GOES_ON : WALK_OFF_MOUNT;
}

/*
 * Goes towards the root, past at most `stride` names and then one mount. `ring` gets the dentries that it passes,
 * by depth. With `is_typed`, `dentry` is a pointer that the verifier can follow, which needs no helper.
 */
static __always_inline enum walk_result walk_up(struct walk *walk, const struct dentry *dentry, bool is_typed,
						__u64 *ring, __u32 ring_size, int stride)
{
	__u64 address = walk->dentry, root = PEEK(mount, walk->mount, mnt.mnt_root), depth = walk->depth, parent;
	enum walk_result result = WALK_GOES_ON;
	bool is_at_root = false;

#pragma unroll
	for (int step = 0; step < stride; step++) {
		if (address == root) {
			is_at_root = true;
			break;
		}
		if (depth == walk->limit) {
			result = WALK_AT_LIMIT;
			break;
		}
		if (is_typed)
			parent = address_of(dentry = dentry->d_parent);
		else
			read_parent(address, &parent);
		if (parent == address) {
			result = walk->mount ? WALK_OFF_MOUNT : WALK_AT_TOP;
			break;
		}
		ring[depth++ % ring_size] = address;
		address = parent;
	}
	walk->dentry = address;
	walk->depth = depth;
	return is_at_root ? leave_mount(walk) : result;
}
