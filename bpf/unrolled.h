/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps of match_path() for the usual path, in straight-line code, which halves their cost. That is worth its
 * size only to file_open. Where the steps run out, the answer is that any operation might be watched.
 */
#pragma once

#include "match.h"

#define UNROLLED_STRIDES 3 /* after the first */
#define UNROLLED_NAMES 5

struct top_names {
	__u64 ring[RING];
	__u64 depth;
};

__noinline krsi_op_set follow_unrolled(struct top_names *names, __u32 policy_index)
{
	krsi_table table = entry_at(&policies, policy_index);
	const struct krsi_policy *policy = table ? entry_at(table, 0) : 0;
	struct krsi_path path = {};
	__u64 depth;

	if (!names || !policy)
		return KRSI_ALL_OPS;
	path.match = policy->roots[KRSI_ROOT_FILES];
	depth = names->depth;
#pragma unroll
	for (int step = 0; step < UNROLLED_NAMES; step++) {
		struct krsi_key chunk = {};
		__u16 length;
		__u64 name;

		if (!depth || !path.match.node)
			return path.match.watched;
		name = read_name_of(names->ring[--depth % RING], &length);
		chunk.length = length;
		if (!read_short_name(chunk.words, name, length) || krsi_snapshot_folder(&chunk))
			return KRSI_ALL_OPS;
		if (krsi_follow(table, policy, &path, &chunk, true) == KRSI_NOTHING_MORE)
			return path.match.watched;
	}
	return depth && path.match.node ? KRSI_ALL_OPS : path.match.watched;
}

__noinline krsi_op_set match_unrolled(__u64 dentry, __u64 mount, __u32 policy_index)
{
	struct walk walk = {dentry, mount, .limit = NO_LIMIT};
	struct top_names names = {};
	enum walk_result result = walk_up(&walk, UNTRUSTED(dentry, dentry), true, names.ring, RING, 2 * STRIDE);

	walk.depth += unknown_zero(&dentry); /* or the verifier reads the rest once for each depth */
#pragma unroll
	for (int stride = 0; stride < UNROLLED_STRIDES; stride++)
		if (result == WALK_GOES_ON)
			result = walk_up(&walk, UNTRUSTED(dentry, walk.dentry), true, names.ring, RING, SHORT_STRIDE);
	names.depth = walk.depth;
	return result == WALK_AT_TOP ? follow_unrolled(&names, policy_index) : KRSI_ALL_OPS;
}

/* Of `ops`, those that might be denied or audited on a file, which is UNTRUSTED. */
static __always_inline krsi_op_set might_be_watched(const struct file *file, const struct krsi_binding *binding,
						    __u32 slot, krsi_op_set ops)
{
	__u64 mount;

	if (!HAS_CASTS || !(binding->filter.target_ops & ops) || !has_own_path(file))
		return ops;
	mount = mount_of(address_of(file->f_path.mnt));
	if (mount_namespace_id(PEEK(mount, mount, mnt_ns)) != binding->head.namespace_id)
		return ops;
	return ops & match_unrolled(address_of(file->f_path.dentry), mount,
				    KRSI_POLICY_INDEX(slot, *(volatile __u32 *)&binding->generation));
}
