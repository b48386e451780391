/*
 * One kernel check on its way to a verdict. Hooks fill this in and hand it to global functions, which
 * the verifier reads once for each program, however often they are called. It lives on the stack,
 * since a preempted program can't trust per-CPU memory, and the whole stack is 512 bytes.
 */
#pragma once

#include "identity.h"

#define RING 4
#define MAX_HITS 4

/* A climb from a file to the root of a mount namespace. */
struct walk {
	__u64 leaf, leaf_mount;
	__u64 dentry, mount, mount_root;
	__u64 ring[RING]; /* the last dentries passed, which are those nearest the root */
	__u32 depth;
};

/* A search for the walk's leaf_mount. The two take turns in the same bytes. */
struct mount_search {
	__u64 leaf, best;
	__u64 namespace, super, key;
	__u64 candidate, cursor;
	__u32 distance, best_distance;
	__u8 stage, starts;
	__u8 count; /* of candidates, up to 2 */
};

enum target {
	TARGET_NONE,
	TARGET_FILE,	 /* `object` is a dentry, and `mount` its mount or 0 */
	TARGET_ABSTRACT, /* `object` points to a name of `mount` bytes */
	TARGET_TEXT,	 /* the same, for the record only */
};

struct check {
	struct krsi_query query;
	union krsi_detail detail;
	__u64 object, mount;
	struct krsi_place place;
	__u16 slot;
	__u8 op;
	__u8 target;
	__u16 hits[MAX_HITS]; /* the first rules to record; any more are only counted */
	__u8 hit_count;
	__u8 error;
	__u8 only_denials; /* another hook audits this same operation */
	__u8 no_actor;	   /* the running task is not the one that acted */
	union {
		struct walk walk;
		struct mount_search search;
	};
};

static __always_inline void begin_check(struct check *check, __u32 slot, __u32 op, __u64 choice)
{
	__builtin_memset(check, 0, __builtin_offsetof(struct check, walk));
	check->slot = slot;
	check->op = op;
	check->query.choices[0] = choice;
	check->query.choices[1] = KRSI_NO_CHOICE;
}

/* The verifier wants every byte written before a global function may read it. */
#define CHECK(name) struct check name = {}

/* The policy of a slot, if it might deny or audit this operation with one of these first-lane values. */
static __always_inline struct krsi_policy *watching(__u32 slot, __u32 op, __u64 choices)
{
	struct krsi_binding *binding;

	if (!slot)
		return 0;
	binding = entry_at(&bindings, slot);
	return binding && op < KRSI_OP_COUNT && (binding->policy.ops[op].loud & choices) ? &binding->policy : 0;
}

/* A hook's result, in a form whose range the verifier can see. */
static __always_inline int refuse_with(__u32 error)
{
	long result = -(long)error;

	/* In C, the compiler would test a copy. */
	asm volatile("if %0 s> 0 goto +1; if %0 s>= -255 goto +1; %0 = -1" : "+r"(result));
	return result;
}
