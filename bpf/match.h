/* Looks up a file, an abstract socket name or an address in a job's dictionary. */
#pragma once

#include "names.h"

enum reading {
	AS_WRITTEN,
	AS_ORIGINAL,   /* without the names of any snapshot on the way */
	WITH_ORIGINAL, /* as written, when the check's place is still the original's */
};

struct descent {
	__u64 name;
	__u64 entered; /* the last dentry matched */
	__u32 names_left;
	__u16 name_left;
	__u8 in_ring;
	__u8 finished : 1, skips_snapshots : 1, snapshot : 3;
};

/* A rule's path is deeper than the ring, so climb again, as far as the names already matched. */
static __always_inline long refill_ring(struct descent *descent, struct walk *walk)
{
	if (walk->depth < descent->names_left || walk->dentry == walk->mount_root)
		return climb(walk) >= CLIMB_AT_TOP;
	descent->in_ring = RING;
	return walk->dentry != descent->entered;
}

/* Global, so that the verifier reads it once, and not once for each state that the loop could be in. */
__noinline int descend_step(struct check *check, struct descent *descent)
{
	struct krsi_binding *binding;
	struct krsi_key chunk = {};
	krsi_table table;
	bool begins_name;
	__u64 size;

	if (!check || !descent)
		return 1;

	begins_name = !descent->name_left;
	if (begins_name) {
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
		/* The stack has no room for a struct qstr of its own. */
		bpf_probe_read_kernel(chunk.words, 16, (void *)descent->entered + OFFSET(dentry, d_name));
		descent->name_left = chunk.words[0] >> 32;
		descent->name = chunk.words[1];
		chunk.words[0] = chunk.words[1] = 0;
	}

	size = chunk.length = descent->name_left;
	barrier_var(size);
	if (size > KRSI_CHUNK)
		size = KRSI_CHUNK;
	if (bpf_probe_read_kernel(chunk.words, size, (void *)descent->name))
		return 1;
	descent->name += size;
	descent->name_left -= size;
	if (begins_name && descent->skips_snapshots) {
		__u8 state = descent->snapshot;
		bool skips = krsi_is_snapshots_own(&state, &chunk);

		descent->snapshot = state;
		if (skips)
			return descent->name_left = 0;
	}
	if (!(binding = entry_at(&bindings, check->slot)) || !(table = entry_at(&tables, check->slot)))
		return 1;
	return descent->finished = !krsi_descend(table, &binding->policy, &chunk, &check->place);
}

struct descent_loop {
	struct check *check;
	struct descent descent;
};

static long take_descent_step(__u32 index, struct descent_loop *loop)
{
	int done = descend_step(loop->check, &loop->descent);

	barrier_var(done); /* the compiler knows that it is 0 or 1, but the verifier doesn't */
	return done & 1;
}

/*
 * Sets the check's place: from a root, down the walk's names or, if it is one, the abstract name.
 * Returns true if it left out a snapshot's names.
 */
__noinline int descend(struct check *check, __u32 root, enum reading reading)
{
	struct descent_loop loop = {check, {.in_ring = RING, .skips_snapshots = reading == AS_ORIGINAL}};
	__u32 set, kind, fixed;
	struct krsi_binding *binding;
	__u64 index = root;

	if (!check || !(binding = entry_at(&bindings, check->slot)))
		return 0;
	barrier_var(index);
	if (index >= KRSI_ROOT_COUNT) {
		check->place = (struct krsi_place){};
		return 0;
	}
	set = check->place.set, kind = check->place.kind, fixed = check->place.fixed;
	check->place = binding->policy.roots[index];
	if (root == KRSI_ROOT_NAMELESS || root == KRSI_ROOT_UNKNOWN)
		return 0;

	if (root == KRSI_ROOT_ABSTRACT) {
		loop.descent.name = check->object;
		loop.descent.name_left = check->mount;
	} else {
		loop.descent.names_left = check->walk.depth;
	}
	bpf_loop(MAX_STEPS, take_descent_step, &loop, 0);
	if (!loop.descent.finished && root != KRSI_ROOT_PROGRAMS)
		check->place = binding->policy.roots[KRSI_ROOT_UNKNOWN];
	if (reading == WITH_ORIGINAL)
		krsi_add_original(&binding->policy, &check->place, set, kind, fixed);
	return loop.descent.snapshot;
}

/* Points the walk at the running program. Returns false if there is none. */
static __always_inline bool aim_at_program(struct check *check)
{
	__u64 program = current_program();

	check->walk.leaf = PEEK(file, program, f_path.dentry);
	check->walk.leaf_mount = mount_of(PEEK(file, program, f_path.mnt));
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
		if (descend(check, locate(check), AS_ORIGINAL))
			descend(check, locate(check), WITH_ORIGINAL);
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
