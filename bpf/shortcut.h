/*
 * Most opens are of files that no rule minds. This proves as much for the usual path (in the job's own
 * namespace, not very deep, with short names near the root) in a third of the instructions that names.h
 * and match.h take. It only ever answers "certainly quiet", and it remembers nothing.
 */
#pragma once

#include "match.h"

/* The loops are unrolled: 6.1 refuses a real one that the compiler happens to lay out with its test last. */
#define QUICK_STEPS 8 /* above the file's own mount */
#define QUICK_NAMES 6 /* from the root, that a rule's path may share with the file's */
#define QUICK_RING 8

struct trail {
	__u64 mount, depth;
	__u64 ring[QUICK_RING]; /* the last dentries passed, which are those nearest the root */
};

/* From the root of the trail's mount. Reaching the namespace's root proves that the mount is in it. */
static __always_inline bool climb_mounts(struct trail *trail, const struct mount *top)
{
	__u64 top_mount = address_of(top), top_dentry = address_of(top->mnt.mnt_root), dentry;
	struct mount_links links;

	read_mount_links(&links, trail->mount);
	dentry = links.root;
#pragma unroll
	for (int step = 0; step < QUICK_STEPS; step++) {
		if (dentry != links.root) {
			trail->ring[trail->depth++ % QUICK_RING] = dentry;
			dentry = PEEK(dentry, dentry, d_parent);
		} else if (links.parent == top_mount && links.mountpoint == top_dentry) {
			return true;
		} else {
			dentry = links.mountpoint;
			read_mount_links(&links, links.parent);
		}
	}
	return false;
}

static __always_inline bool read_short_name(__u64 dentry, struct krsi_key *chunk)
{
	struct inline_name name;
	__u64 length, last_word;

	read_inline_name(&name, dentry);
	length = name.hash_len >> 32;
	last_word = ~0ULL >> (-length % 8 * 8);
	*chunk = (struct krsi_key){.words = {name.words[0], name.words[1] & last_word}, .length = length};
	if (length <= 8)
		chunk->words[0] &= last_word, chunk->words[1] = 0;
	return length <= sizeof(name.words) && name.address == dentry + inline_name_offset();
}

/* Returns the operations that might be denied or audited where the trail began. */
__noinline __u32 loud_operations(struct trail *trail, __u32 slot)
{
	struct mnt_namespace *namespace = bpf_get_current_task_btf()->nsproxy->mnt_ns;
	struct krsi_binding *binding = entry_at(&bindings, slot);
	krsi_table table = entry_at(&tables, slot);
	struct krsi_place place;
	struct krsi_key chunk;

	if (!trail || !binding || !table || id_of_namespace(namespace) != binding->head.namespace_id ||
	    !climb_mounts(trail, namespace->root))
		return ~0U;
	place = binding->policy.roots[KRSI_ROOT_FILES];
#pragma unroll
	for (int level = 0; level < QUICK_NAMES; level++) {
		if (!trail->depth || !place.node)
			return place.loud;
		if (!read_short_name(trail->ring[--trail->depth % QUICK_RING], &chunk) || krsi_snapshot_folder(&chunk))
			break;
		if (!krsi_descend(table, &binding->policy, &chunk, &place))
			return place.loud;
	}
	return ~0U;
}

#define FOUR_TIMES(attempt) attempt || attempt || attempt || attempt
#define FIVE_TIMES(attempt) FOUR_TIMES(attempt) || attempt

/* Returns true at the mount's root. */
static __always_inline bool climb_level(struct trail *trail, struct dentry **dentry, const struct dentry *root,
					__u32 *depth)
{
	if (*dentry == root) {
		trail->depth = *depth;
		return true;
	}
	trail->ring[(*depth)++ % QUICK_RING] = address_of(*dentry);
	*dentry = (*dentry)->d_parent;
	return false;
}

/* Pointers that the verifier can follow need no helper, so the climb inside the file's mount is nearly free. */
static __always_inline bool is_certainly_quiet(const struct file *file, __u32 slot, __u32 ops)
{
	struct dentry *dentry = file->f_path.dentry, *root = file->f_path.mnt->mnt_root;
	struct trail trail = {};
	__u32 depth = 0;

	if (!can_read_inline_names() || !has_own_path(file))
		return false;
	trail.mount = mount_of(address_of(file->f_path.mnt));
	/* The compiler won't unroll this loop of twenty levels. */
	return (FIVE_TIMES(FOUR_TIMES(climb_level(&trail, &dentry, root, &depth)))) &&
	       !(loud_operations(&trail, slot) & ops);
}
