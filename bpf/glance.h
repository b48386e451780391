/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A first look at a file's name, for the hooks that programs pass most. It takes the steps of match_path() for the
 * usual path, in a third of the instructions, and can only tell that no rule applies. Where its steps run out,
 * or anything is unusual, the answer is that any might.
 */
#pragma once

#include "match.h"

#define NAMES_IN_MOUNT 20
#define STEPS_ABOVE 12 /* names and mounts, above the file's own mount */
#define NO_CELL ~0U

/* A glance gives one word: a krsi_match's `watched`, above that its `enforced_set`, and then this. */
#define IS_FIXED KRSI_BIT(63)
#define ANYTHING (~0ULL)

struct trail {
	const struct dentry *ring[RING];
};

static __always_inline __u64 summary_of(const struct krsi_match *match)
{
	return match->watched | (__u64)match->enforced_set << 32;
}

/* From the root of `address`, a mount, to that of the namespace. */
static __always_inline bool climb(struct trail *trail, __u64 *depth, __u64 address)
{
	const struct mount *mount = UNTRUSTED(mount, address), *links, *parent;
	const struct dentry *dentry, *root;
	__u64 copy[MOUNT_LINKS];
	int left = STEPS_ABOVE;

	for (links = links_of(mount, copy); (parent = links->mnt_parent) != mount; mount = parent) {
		dentry = links->mnt_mountpoint;
		links = links_of(parent, copy);
		root = links->mnt.mnt_root;
		for (;; dentry = parent_of(dentry)) {
			if (!--left)
				return false;
			if (dentry == root)
				break;
			trail->ring[(*depth)++ % RING] = dentry;
		}
	}
	return true;
}

/*
 * Returns the index of its cell, 0 if no rule has the name, or NO_CELL if its first chunk can't tell. It is global,
 * so that the verifier reads it once and not at every step.
 */
__noinline __u32 find_long_name(__u64 dentry, __u32 parent, __u32 parents_names, __u32 policy_index)
{
	struct krsi_key chunk = {.parent = parent};
	const struct krsi_policy *policy;
	krsi_table table;
	__u64 name, size;
	__u16 length;
	__u32 index;

	name = read_name_of(dentry, &length);
	size = chunk.length = length;
	barrier_var(size);
	if (size > KRSI_CHUNK)
		size = KRSI_CHUNK;
	if (bpf_probe_read_kernel(chunk.words, size, (void *)name))
		return NO_CELL;
	if (!(parents_names & krsi_name_bit(&chunk)))
		return 0;
	if (!(table = entry_at(&policies, policy_index)) || !(policy = entry_at(table, 0)))
		return NO_CELL;
	if (!krsi_locate(table, policy, &chunk, &index))
		return 0;
	return chunk.length > KRSI_CHUNK ? NO_CELL : index;
}

__noinline __u64 glance_from(struct trail *trail, __u64 depth, __u64 mount, __u32 policy_index)
{
	const struct krsi_policy *policy;
	const struct krsi_match *match;
	krsi_table table;

	if (!trail || !has_usual_layout() || !climb(trail, &depth, mount) ||
	    !(table = entry_at(&policies, policy_index)) || !(policy = entry_at(table, 0)))
		return ANYTHING;
	match = &policy->roots[KRSI_ROOT_FILES];
#pragma unroll
	for (int step = 0; step <= RING; step++) {
		const struct krsi_match *next;
		const struct dentry *dentry;
		struct krsi_key chunk = {};

		if (!depth || !(chunk.parent = match->node))
			return summary_of(match) | match->is_fixed * IS_FIXED;
		if (step == RING)
			break;
		if (!read_inline_name(dentry = trail->ring[--depth % RING], chunk.words, &chunk.length)) {
			__u32 index = find_long_name(address_of(dentry), match->node, match->names, policy_index);
			const union krsi_cell *cell;

			if (!index)
				return summary_of(match);
			if (!(cell = krsi_cell(table, index)))
				break;
			match = &cell->entry.match;
			continue;
		}
		if (krsi_snapshot_folder(&chunk))
			break;
		if (!(next = krsi_find_name(table, policy, match, &chunk)))
			return summary_of(match);
		match = next;
	}
	return ANYTHING;
}

/* The verifier can follow `dentry`. `mount` is in the job's namespace, and `root` is its root. */
static __always_inline __u64 glance_in(const struct dentry *dentry, __u64 mount, const struct dentry *root,
				       __u32 policy_index)
{
	struct trail trail;

	/* Before 6.3, the verifier wants to see it written. */
	if (!HAS_CASTS)
		trail = (struct trail){};
#pragma unroll
	for (int step = 0; step < NAMES_IN_MOUNT; step++) {
		if (dentry == root)
			return glance_from(&trail, step, mount, policy_index);
		trail.ring[step % RING] = dentry;
		dentry = dentry->d_parent;
	}
	return ANYTHING;
}

static __always_inline __u32 policy_in_force(const struct krsi_binding *binding, __u32 slot)
{
	return KRSI_POLICY_INDEX(slot, *(volatile __u32 *)&binding->generation);
}

/* For a hook's own dentry, with no mount. A frame of its own leaves the hook's stack to the check. */
static __noinline __u64 glance_at(const struct dentry *dentry, __u64 namespace_id, __u32 policy_index)
{
	__u64 mount = quick_origin(dentry = UNTRUSTED(dentry, dentry), 0, namespace_id);

	if (!is_mount(mount))
		return ANYTHING;
	return glance_in(dentry, mount, (void *)PEEK(mount, mount, mnt.mnt_root), policy_index);
}

/* Of `ops`, those that might be denied or audited on a file, which is UNTRUSTED. */
static INLINE_WITH_CASTS krsi_op_set might_be_watched(const struct file *file, const struct krsi_binding *binding,
						      __u32 slot, krsi_op_set ops)
{
	const struct dentry *dentry, *root;
	const struct vfsmount *reached_by;
	__u64 mount;

	if (!(binding->filter.target_ops & ops) || !has_own_path(file))
		return ops;
	dentry = file->f_path.dentry, reached_by = file->f_path.mnt, root = reached_by->mnt_root;
	mount = mount_of(address_of(reached_by));
	if (!is_known_to_be_in(mount, binding->head.namespace_id)) {
		if (!is_mount(mount = quick_origin(dentry, mount, binding->head.namespace_id)))
			return ops;
		root = (void *)PEEK(mount, mount, mnt.mnt_root);
	}
	return ops & glance_in(dentry, mount, root, policy_in_force(binding, slot));
}
