/* Looks up a file, an abstract socket name or an address in a job's dictionary. */
#pragma once

#include "names.h"

struct descent {
	struct check *check;
	krsi_table table;
	struct krsi_policy *policy;
	__u64 name;
	__u64 entered; /* the last dentry matched */
	__u32 name_left;
	__u32 names_left;
	__u16 in_ring;
	__u16 finished;
};

/* A rule's path is deeper than the ring, so climb again, as far as the names already matched. */
static __always_inline long refill_ring(struct descent *descent, struct walk *walk)
{
	if (walk->depth < descent->names_left || walk->dentry == walk->mount_root)
		return climb(walk) >= CLIMB_AT_TOP;
	descent->in_ring = RING;
	return walk->dentry != descent->entered;
}

static long descend_step(__u32 index, struct descent *descent)
{
	struct check *check = descent->check;
	struct krsi_key chunk = {};
	__u64 size;

	if (!descent->name_left) {
		struct {
			__u64 hash_len, name;
		} name;

		if (!descent->names_left || !check->place.node) {
			if (descent->names_left)
				krsi_leave(&check->place);
			return descent->finished = true;
		}
		if (!descent->in_ring)
			return refill_ring(descent, &check->walk);
		descent->entered = check->walk.ring[--descent->names_left % RING];
		if (!--descent->in_ring)
			begin_climb(&check->walk);
		bpf_probe_read_kernel(&name, sizeof(name), (void *)descent->entered + OFFSET(dentry, d_name));
		descent->name = name.name;
		descent->name_left = name.hash_len >> 32;
	}

	size = chunk.length = descent->name_left;
	barrier_var(size);
	if (size > KRSI_CHUNK)
		size = KRSI_CHUNK;
	if (bpf_probe_read_kernel(chunk.words, size, (void *)descent->name))
		return 1;
	descent->name += size;
	descent->name_left -= size;
	return descent->finished = !krsi_descend(descent->table, descent->policy, &chunk, &check->place);
}

/* Sets the check's place: from a root, down the walk's names or, if it is one, the abstract name. */
__noinline int descend(struct check *check, __u32 root)
{
	struct descent descent = {.check = check, .in_ring = RING};
	struct krsi_binding *binding;
	__u64 index = root;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return 0;
	barrier_var(index);
	if (index >= KRSI_ROOT_COUNT) {
		check->place = (struct krsi_place){};
		return 0;
	}
	check->place = binding->policy.roots[index];
	descent.policy = &binding->policy;
	descent.table = entry_at(&tables, check->slot);
	if (!descent.table || root == KRSI_ROOT_NAMELESS || root == KRSI_ROOT_UNKNOWN)
		return 0;

	if (root == KRSI_ROOT_ABSTRACT) {
		descent.name = check->object;
		descent.name_left = check->mount;
	} else {
		descent.names_left = check->walk.depth;
	}
	FORGET_FROM(descent, name);
	bpf_loop(MAX_STEPS, descend_step, &descent, 0);
	if (!descent.finished && root != KRSI_ROOT_PROGRAMS)
		check->place = binding->policy.roots[KRSI_ROOT_UNKNOWN];
	return 0;
}

static __always_inline __u64 mount_of(__u64 vfsmount)
{
	return vfsmount - OFFSET(mount, mnt);
}

/* Points the walk at the running program. Returns false if there is none. */
static __always_inline bool aim_at_program(struct check *check)
{
	struct file *program = bpf_get_current_task_btf()->mm->exe_file;

	check->walk.leaf = address_of(program->f_path.dentry);
	check->walk.leaf_mount = mount_of(address_of(program->f_path.mnt));
	return check->walk.leaf && !check->no_actor;
}

static __always_inline void aim_at_target(struct check *check)
{
	check->walk.leaf = check->object;
	check->walk.leaf_mount = check->mount;
}

/* Sets the check's place to its file's. The name is worked out only if a rule could tell by it. */
static __always_inline void place_file(struct check *check, const struct krsi_policy *policy, __u32 ops)
{
	check->target = TARGET_FILE;
	if (policy->target_ops & ops) {
		aim_at_target(check);
		descend(check, locate(check));
	} else {
		check->place = policy->roots[KRSI_ROOT_NAMELESS];
	}
}

struct prefix_search {
	struct check *check;
	krsi_table table;
	struct krsi_policy *policy;
};

static long try_prefix(__u32 index, struct prefix_search *search)
{
	struct check *check = search->check;
	struct krsi_address address = {check->detail.network.high, check->detail.network.low};

	return krsi_try_prefix(search->table, search->policy, check->detail.network.version == 6, index, &address,
			       &check->place);
}

/* Sets the check's place to that of the address in its detail. */
__noinline int place_address(struct check *check)
{
	struct prefix_search search = {.check = check};
	struct krsi_binding *binding;
	__u32 count;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return 0;
	search.policy = &binding->policy;
	search.table = entry_at(&tables, check->slot);
	if (check->detail.network.version == 4) {
		check->place = binding->policy.roots[KRSI_ROOT_IPV4];
		count = binding->policy.prefixes[0].count;
	} else {
		check->place = binding->policy.roots[KRSI_ROOT_IPV6];
		count = binding->policy.prefixes[1].count;
	}
	if (search.table)
		bpf_loop(count, try_prefix, &search, 0);
	return 0;
}
