/*
 * Most opens are of files that no rule minds. This proves as much for the usual path (in the job's own
 * namespace, not very deep, with short names near the root) in a third of the instructions that names.h
 * and match.h take. It only ever answers "certainly quiet", and it remembers nothing.
 */
#pragma once

#include "match.h"

/* The loops are unrolled: 6.1 refuses a real one that the compiler happens to lay out with its test last. */
#define QUICK_STEPS 8 /* above the file's own mount */
#define QUICK_NAME 16
#define QUICK_NAMES 6 /* from the root, that a rule's path may share with the file's */
#define QUICK_RING 8

struct trail {
	__u64 mount, depth;
	__u64 ring[QUICK_RING]; /* the last dentries passed, which are those nearest the root */
};

/* Neighbouring fields, since without a cast each read costs far more than its bytes do. */
struct mount_links {
	__u64 parent, mountpoint, root;
};

struct short_name {
	__u64 hash_len, address, inode, words[QUICK_NAME / 8];
};

static __always_inline bool kernel_suits_shortcut(void)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && bpf_core_field_exists(((struct dentry *)0)->d_iname) &&
	       OFFSET(dentry, d_iname) - OFFSET(dentry, d_name) == __builtin_offsetof(struct short_name, words) &&
	       OFFSET(mount, mnt_mountpoint) - OFFSET(mount, mnt_parent) == 8 &&
	       OFFSET(mount, mnt.mnt_root) - OFFSET(mount, mnt_parent) == 16;
}

static __always_inline void read_links(struct mount_links *links, __u64 mount)
{
	if (CAN_CAST)
		*links = (struct mount_links){PEEK(mount, mount, mnt_parent), PEEK(mount, mount, mnt_mountpoint),
					      PEEK(mount, mount, mnt.mnt_root)};
	else
		bpf_probe_read_kernel(links, sizeof(*links), (void *)mount + OFFSET(mount, mnt_parent));
}

static __always_inline void read_name(struct short_name *name, __u64 dentry)
{
	if (CAN_CAST) {
		__u64 offset = OFFSET(dentry, d_iname);
		const __u64 *words;

		barrier_var(offset); /* or libbpf would see words read from an array of bytes, and refuse */
		words = (void *)CAST(dentry, dentry) + offset;

		*name = (struct short_name){PEEK(dentry, dentry, d_name.hash_len),
					    PEEK(dentry, dentry, d_name.name),
					    0,
					    {words[0], words[1]}};
	} else {
		bpf_probe_read_kernel(name, sizeof(*name), (void *)dentry + OFFSET(dentry, d_name));
	}
}

/* From the root of the trail's mount. Reaching the namespace's root proves that the mount is in it. */
static __always_inline bool climb_mounts(struct trail *trail, const struct mount *top)
{
	__u64 top_mount = address_of(top), top_dentry = address_of(top->mnt.mnt_root), dentry;
	struct mount_links links;

	read_links(&links, trail->mount);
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
			read_links(&links, links.parent);
		}
	}
	return false;
}

static __always_inline bool read_short_name(__u64 dentry, struct krsi_key *chunk)
{
	struct short_name name;
	__u64 length, last_word;

	read_name(&name, dentry);
	length = name.hash_len >> 32;
	last_word = ~0ULL >> (-length % 8 * 8);
	*chunk = (struct krsi_key){.words = {name.words[0], name.words[1] & last_word}, .length = length};
	if (length <= 8)
		chunk->words[0] &= last_word, chunk->words[1] = 0;
	return length <= QUICK_NAME && name.address == dentry + OFFSET(dentry, d_iname);
}

/* Returns the operations that might be denied or audited where the trail began. */
__noinline __u32 loud_operations(struct trail *trail, __u32 slot)
{
	struct mnt_namespace *namespace = bpf_get_current_task_btf()->nsproxy->mnt_ns;
	struct krsi_binding *binding = entry_at(&bindings, slot);
	krsi_table table = entry_at(&tables, slot);
	struct krsi_place place;
	struct krsi_key chunk;

	if (!trail || !binding || !table || namespace->seq != binding->head.namespace_id ||
	    !climb_mounts(trail, namespace->root))
		return ~0U;
	place = binding->policy.roots[KRSI_ROOT_FILES];
#pragma unroll
	for (int level = 0; level < QUICK_NAMES; level++) {
		if (!trail->depth || !place.node)
			return place.loud;
		if (!read_short_name(trail->ring[--trail->depth % QUICK_RING], &chunk))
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

	if (!kernel_suits_shortcut() || dentry->d_sb != file->f_inode->i_sb)
		return false;
	trail.mount = mount_of(address_of(file->f_path.mnt));
	/* The compiler won't unroll this loop of twenty levels. */
	return (FIVE_TIMES(FOUR_TIMES(climb_level(&trail, &dentry, root, &depth)))) &&
	       !(loud_operations(&trail, slot) & ops);
}
