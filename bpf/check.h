/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One kernel check on its way through match.h, verdict.h and record.h. A hook fills this in and hands it to
 * global functions, which the verifier reads once for each program, however often they are called. It lives on
 * the stack, since a preempted program can't trust per-CPU memory.
 */
#pragma once

#include "hook.h"
#include "identity.h"

enum target_kind { TARGET_NONE, TARGET_FILE, TARGET_TEXT };

struct check {
	struct krsi_query query;
	struct krsi_match match;
	union krsi_detail detail;
	union {
		struct {
			__u64 dentry, mount; /* the mount is 0 if the hook is given none */
		} file;
		struct {
			__u64 address, length;
		} text;
		struct {
			__u32 uid, job; /* KRSI_NO_UID and 0 where they are not known */
		} caller;
	};
	__u64 target_key; /* tells that file or text from others */
	__u64 actor;	  /* the task that acts; 0 if it is not known */
	__u32 generation; /* every step uses this policy, even if it is replaced meanwhile */
	__u16 slot;
	__u8 op;
	__u8 target_kind;
	__u8 error;
	__u8 only_denials; /* another hook audits this same operation */
	__u8 values_left;  /* of the first mask, each to be judged alone */
	__u8 clause_flags; /* of the last that matched */
};

_Static_assert(KRSI_MODE_COUNT <= KRSI_BITS_OF(((struct check *)0)->values_left), "too many mode bits for a check");

/* A slot's binding, if its policy might deny or audit this operation with one of these values of the first mask. */
static __always_inline struct krsi_binding *watching(__u32 slot, enum krsi_op op, __u64 values)
{
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	return binding && (binding->filter.watched[op] & values) ? binding : 0;
}

/* The first mask for a peer that belongs to `uid`. */
static __always_inline __u64 peer_of(const struct krsi_binding *binding, bool is_in_job, __u32 uid)
{
	return is_in_job ? KRSI_OWN_JOB : uid == binding->head.uid ? KRSI_OWN_USER : KRSI_BIT(KRSI_PEER_OUTSIDE);
}

/*
 * The actor is the running task, unless the hook then says otherwise. A hook that makes two checks on one binding
 * gives the second the generation of the first.
 */
static __always_inline void begin_check(struct check *check, const struct krsi_binding *binding, __u32 slot,
					enum krsi_op op, __u64 value)
{
	__builtin_memset(check, 0, sizeof(*check));
	check->query.masks[0] = value;
	check->query.masks[1] = KRSI_NO_VALUE;
	check->generation = *(volatile __u32 *)&binding->generation;
	check->slot = slot;
	check->op = op;
	check->actor = bpf_get_current_task();
}

/* The check's policy and its map, or NULL if the binding has been freed. */
static __always_inline const struct krsi_policy *policy_of(const struct check *check, krsi_table *table)
{
	*table = entry_at(&policies, KRSI_POLICY_INDEX(check->slot, check->generation));
	return *table ? entry_at(*table, 0) : 0;
}

/* bpf_loop() takes no global function, and the verifier wants to see that a callback returns 0 or 1. */
static __always_inline long is_done(int result)
{
	barrier_var(result);
	return result & 1;
}

#define MAX_STEPS (1 << 20)
