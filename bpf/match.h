/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first step of a check: looks up its file, program, abstract name or address in the policy's dictionary. */
#pragma once

#include "walk.h"

#define RING 8
#define STRIDE 8
#define SHORT_STRIDE 2 /* where each step calls a helper, a longer one needs too much stack */

enum path_kind {
	PATH_ORIGINAL,	  /* a file's, without the names of any snapshot on the way */
	PATH_IN_SNAPSHOT, /* then as it is written, while the check's match is still the original's */
	PATH_AS_WRITTEN,
	PATH_PROGRAM,
};

static __always_inline __u64 program_of(__u64 task)
{
	return PEEK(task_struct, task, mm, exe_file);
}

static __always_inline __u64 program_dentry(__u64 task)
{
	return PEEK(file, program_of(task), f_path.dentry);
}

/* A walk goes up from the file, and matching goes down, so the walk keeps the last dentries that it passed. */
struct lookup {
	__u64 leaf, origin;
	struct walk walk; /* its depth then counts the names left */
	__u64 ring[RING];
	__u64 name;
	struct krsi_path path;
	__u16 name_left;
	__u8 in_ring;
	__u8 is_finished;
};

DEFINE_FORGET(forget_lookup, struct lookup)

struct lookup_loop {
	krsi_table table;
	const struct krsi_policy *policy;
	struct lookup lookup;
};

enum ring_state { RING_FILLING, RING_FULL, RING_FAILED };

/* Goes a stride further. A rule's path may be deeper than the ring, and take another walk. */
__noinline int fill_ring(struct lookup *lookup)
{
	enum walk_result result;
	struct walk *walk;

	if (!lookup)
		return RING_FAILED;
	walk = &lookup->walk;
	result = walk_up(walk, UNTRUSTED(dentry, walk->dentry), HAS_CASTS, lookup->ring, RING,
			 HAS_CASTS ? STRIDE : SHORT_STRIDE);
	if (result == WALK_GOES_ON)
		return RING_FILLING;
	lookup->in_ring = RING;
	/* Between two walks, `name` is the last dentry matched. */
	return (walk->limit == NO_LIMIT ? result == WALK_AT_TOP : walk->dentry == lookup->name) ? RING_FULL
												: RING_FAILED;
}

/* Returns true at the end. */
static __always_inline bool advance_lookup(krsi_table table, const struct krsi_policy *policy, struct lookup *lookup)
{
	struct walk *walk = &lookup->walk;
	bool begins_name = !lookup->name_left;
	struct krsi_key chunk = {};
	enum krsi_wanted wanted;
	int ring;
	__u64 size;

	if (begins_name) {
		if (!lookup->in_ring && (ring = fill_ring(lookup)) != RING_FULL)
			return ring == RING_FAILED;
		if (!walk->depth)
			return lookup->is_finished = true;
		lookup->in_ring--;
		lookup->name = read_name_of(lookup->ring[--walk->depth % RING], &lookup->name_left);
	}
	size = chunk.length = lookup->name_left;
	barrier_var(size);
	if (size > KRSI_CHUNK)
		size = KRSI_CHUNK;
	if (!(begins_name && read_short_name(chunk.words, lookup->name, size)) &&
	    bpf_probe_read_kernel(chunk.words, size, (void *)lookup->name))
		return 1;
	lookup->name += size;
	lookup->name_left -= size;

	wanted = krsi_follow(table, policy, &lookup->path, &chunk, begins_name);
	if (wanted == KRSI_NEXT_NAME)
		lookup->name_left = 0;
	if (wanted == KRSI_NOTHING_MORE || !(lookup->name_left | walk->depth))
		return lookup->is_finished = true;
	if (!(lookup->name_left | lookup->in_ring)) {
		lookup->name = lookup->ring[walk->depth % RING];
		begin_walk(walk, lookup->leaf, lookup->origin);
		walk->limit = walk->depth, walk->depth = 0;
	}
	return 0;
}

static long lookup_step(__u32 index, struct lookup_loop *loop)
{
	bool is_over = advance_lookup(loop->table, loop->policy, &loop->lookup);

	forget_lookup(&loop->lookup);
	return is_done(is_over);
}

/* Returns false for a target that no rule is about. */
static __always_inline bool begin_lookup(const struct check *check, struct lookup_loop *loop, enum path_kind kind)
{
	struct lookup *lookup = &loop->lookup;
	__u64 root;

	if (kind == PATH_PROGRAM)
		lookup->leaf = program_dentry(check->actor);
	begin_walk(&lookup->walk, lookup->leaf, lookup->origin);
	root = kind == PATH_PROGRAM ? KRSI_ROOT_PROGRAMS : is_mount(lookup->origin) ? KRSI_ROOT_FILES : lookup->origin;
	barrier_var(root);
	if (root >= KRSI_ROOT_COUNT)
		return false;
	lookup->path.match = loop->policy->roots[root];
	if (root == KRSI_ROOT_ABSTRACT)
		lookup->name = check->text.address, lookup->name_left = check->text.length, lookup->in_ring = ~0;
	else if (!is_mount(lookup->origin) && root != KRSI_ROOT_PROC && root != KRSI_ROOT_SYS)
		lookup->is_finished = true;
	return true;
}

/* It has a frame of its own, since the look-up's is full. */
static __noinline enum walk_result walk_typed(struct lookup *lookup, const struct dentry *leaf)
{
	struct walk walk = {address_of(leaf), lookup->walk.mount, .limit = NO_LIMIT};
	enum walk_result result = walk_up(&walk, leaf, true, lookup->ring, RING, STRIDE);

	lookup->walk = walk;
	return result;
}

/*
 * `origin` is from find_origin(), or any root. With KRSI_ROOT_ABSTRACT, it is the check's text that is matched.
 * `typed` is the leaf if the verifier can follow that, and otherwise NULL. Returns true if it left out a snapshot.
 */
static __always_inline int look_up(struct check *check, __u64 leaf, const struct dentry *typed, __u64 origin,
				   enum path_kind kind)
{
	struct lookup_loop loop = {.lookup = {leaf, origin, .walk.limit = NO_LIMIT}};
	__u64 wanted = typed ? kind : kind + unknown_zero(check); /* or the loop is read once for each */
	struct lookup *lookup = &loop.lookup;

	/* Otherwise the compiler keeps a second copy of the arguments on the stack. */
	asm volatile("" : : "r"(lookup) : "memory");
	if (!(loop.policy = policy_of(check, &loop.table)))
		return false;
	lookup->path.skips_snapshots = kind == PATH_ORIGINAL;
	if (!begin_lookup(check, &loop, kind)) {
		check->match = (struct krsi_match){};
		return false;
	}
	if (typed)
		lookup->in_ring = walk_typed(lookup, typed) == WALK_AT_TOP ? RING : 0;
	forget_lookup(lookup);
	if (!lookup->is_finished)
		bpf_loop(MAX_STEPS, lookup_step, &loop, 0);

	if (wanted == PATH_PROGRAM) {
		check->query.actor_set = lookup->path.match.set;
		return false;
	}
	if (!lookup->is_finished)
		lookup->path.match = loop.policy->roots[KRSI_ROOT_UNKNOWN];
	if (wanted == PATH_IN_SNAPSHOT)
		krsi_add_original(loop.policy, &lookup->path.match, &check->match);
	check->match = lookup->path.match;
	return lookup->path.snapshot;
}

__noinline int match_path(struct check *check, __u64 leaf, __u64 origin, enum path_kind kind)
{
	return check ? look_up(check, leaf, 0, origin, kind) : false;
}

/* Without casts, a hook's own dentry is worth a copy of the look-up, since following it needs no helper. */
static __noinline int match_typed_path(struct check *check, const struct dentry *leaf, __u64 origin)
{
	__builtin_assume(leaf);
	return look_up(check, address_of(leaf), leaf, origin, PATH_ORIGINAL);
}

/* For a target with no name, or one that could be anywhere. */
__noinline int match_root(struct check *check, __u32 root)
{
	const struct krsi_policy *policy;
	__u64 index = root;
	krsi_table table;

	barrier_var(index);
	if (check && index < KRSI_ROOT_COUNT && (policy = policy_of(check, &table)))
		check->match = policy->roots[index];
	return 0;
}

/* After match_file(). */
__noinline int match_beneath(struct check *check)
{
	const struct krsi_policy *policy;
	krsi_table table;

	if (check && (policy = policy_of(check, &table)))
		krsi_add_beneath(table, policy, &check->match);
	return 0;
}

/*
 * For the check's file, whose dentry `typed` is, unless it is NULL. The name is worked out only if a rule for one
 * of `ops` could tell by it.
 */
static __always_inline void match_file(struct check *check, const struct krsi_binding *binding,
				       const struct dentry *typed, krsi_op_set ops)
{
	__u64 origin = check->file.mount, namespace_id = binding->head.namespace_id;

	check->target_kind = TARGET_FILE;
	if (!(binding->filter.target_ops & ops)) {
		match_root(check, KRSI_ROOT_NAMELESS);
		return;
	}
	if (!origin || mount_namespace_id(PEEK(mount, origin, mnt_ns)) != namespace_id)
		origin = find_origin(check->file.dentry, origin, namespace_id);
	if (!HAS_CASTS && typed ? match_typed_path(check, typed, origin)
				: match_path(check, check->file.dentry, origin, PATH_ORIGINAL))
		match_path(check, check->file.dentry, origin, PATH_IN_SNAPSHOT);
}

/* Where the name of the actor's program comes from. */
static __always_inline __u64 program_origin(const struct check *check, const struct krsi_binding *binding)
{
	__u64 program = program_of(check->actor);

	if (!program)
		return KRSI_ROOT_NAMELESS;
	return find_origin(PEEK(file, program, f_path.dentry), mount_of(PEEK(file, program, f_path.mnt)),
			   binding->head.namespace_id);
}

/* A frame of its own leaves the hook's stack to the check. */
__noinline __u64 find_program_origin(struct check *check)
{
	struct krsi_binding *binding = check ? entry_at(&bindings, check->slot) : 0;

	return binding ? program_origin(check, binding) : KRSI_ROOT_NAMELESS;
}

static __always_inline void match_program(struct check *check, const struct krsi_binding *binding)
{
	check->query.actor_set = 0;
	if ((binding->filter.program_ops >> check->op) & 1)
		match_path(check, 0, find_program_origin(check), PATH_PROGRAM);
}

struct prefix_search {
	struct check *check;
	krsi_table table;
	const struct krsi_policy *policy;
	__u64 family;
};

static long try_prefix(__u32 index, struct prefix_search *search)
{
	struct check *check = search->check;
	struct krsi_address address = {check->detail.network.high, check->detail.network.low};

	return krsi_try_prefix(search->table, search->policy, within(search->family, KRSI_ADDRESS_ROOTS), index,
			       &address, &check->match);
}

/* For the address in the check's detail, under KRSI_ROOT_IPV4 or KRSI_ROOT_FROM_IPV4 or the root after it. */
__noinline int match_address(struct check *check, __u32 ipv4_root)
{
	struct prefix_search search = {.check = check};

	if (!check || !(search.policy = policy_of(check, &search.table)))
		return 0;
	search.family =
		within(krsi_family_of(ipv4_root) + (check->detail.network.version >> 1 & 1), KRSI_ADDRESS_ROOTS);
	check->match = search.policy->roots[KRSI_ROOT_IPV4 + search.family];
	bpf_loop(search.policy->prefixes[search.family].count, try_prefix, &search, 0);
	return 0;
}
