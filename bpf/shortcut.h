/*
 * Most opens are of files that no rule minds. This proves as much for the usual path (in the job's own
 * namespace, not very deep, with short names near the root) in a third of the instructions that names.h
 * and match.h take. It only ever answers "certainly quiet", and it remembers nothing.
 */
#pragma once

#include "match.h"

#define QUICK_LEVELS 24 /* inside the file's own mount */
#define QUICK_STEPS 8	/* above it */
#define QUICK_NAME 16
#define QUICK_RING 8

struct trail {
	__u64 mount, depth;
	__u64 ring[QUICK_RING]; /* the last dentries passed, which are those nearest the root */
};

/* Neighbouring fields, since each read costs far more than its bytes do. */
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

/* From the root of the trail's mount. Reaching the namespace's root proves that the mount is in it. */
static __always_inline bool climb_mounts(struct trail *trail, const struct mount *top)
{
	__u64 top_mount = address_of(top), top_dentry = address_of(top->mnt.mnt_root), dentry;
	struct mount_links links;

	bpf_probe_read_kernel(&links, sizeof(links), (void *)trail->mount + OFFSET(mount, mnt_parent));
	dentry = links.root;
#pragma nounroll
	for (int step = 0; step < QUICK_STEPS; step++) {
		if (dentry != links.root) {
			trail->ring[trail->depth++ % QUICK_RING] = dentry;
			dentry = PEEK(dentry, dentry, d_parent);
		} else if (links.parent == top_mount && links.mountpoint == top_dentry) {
			return true;
		} else {
			dentry = links.mountpoint;
			if (bpf_probe_read_kernel(&links, sizeof(links),
						  (void *)links.parent + OFFSET(mount, mnt_parent)))
				return false;
		}
	}
	return false;
}

static __always_inline bool read_short_name(__u64 dentry, struct krsi_key *chunk)
{
	struct short_name name;
	__u64 length, last_word;

	bpf_probe_read_kernel(&name, sizeof(name), (void *)dentry + OFFSET(dentry, d_name));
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
#pragma nounroll
	for (int level = 0; level < QUICK_RING; level++) {
		if (!trail->depth || !place.node)
			return place.loud;
		if (!read_short_name(trail->ring[--trail->depth % QUICK_RING], &chunk))
			break;
		if (!krsi_descend(table, &binding->policy, &chunk, &place))
			return place.loud;
	}
	return ~0U;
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
#pragma nounroll
	for (; dentry != root; dentry = dentry->d_parent) {
		if (depth == QUICK_LEVELS)
			return false;
		trail.ring[depth++ % QUICK_RING] = address_of(dentry);
	}
	trail.depth = depth;
	return !(loud_operations(&trail, slot) & ops);
}
