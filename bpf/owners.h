/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whose an IP socket is. The kernel gives each its maker's uid and cgroup, so most need no note of ours, and those
 * that are older than our programs are known too.
 */
#pragma once

#include "check.h"

/* A uid, with a slot above it. A job's sockets have its user's uid, but for slurmstepd's, which have root's. */
typedef __u64 owner;

#define OWNER(uid, slot) ((__u64)(slot) << 32 | (__u32)(uid))
#define UID_OF(owner) ((__u32)(owner))
#define SLOT_OF(owner) ((__u16)((owner) >> 32))
#define SLURMS_COMMAND KRSI_BIT(48)
#define NO_OWNER OWNER(KRSI_NO_UID, 0)

__noinline owner owner_by_origin(__u64 sk)
{
	__u64 zero = unknown_zero(&sk);
	struct ancestor ancestor = {PEEK(sock, sk, sk_cgrp_data.cgroup), zero, zero};
	/* The real uid: a setuid program's socket is its caller's, and slurmstepd's is root's while it acts as the
	 * user. */
	__u64 cred = PEEK(sock, sk, sk_socket, file, f_cred);
	__u32 uid = cred ? PEEK(cred, cred, uid.val) : PEEK(sock, sk, sk_uid.val);
	struct krsi_binding *binding;
	struct krsi_node *state;

	bpf_loop(MAX_DEPTH, try_ancestor, &ancestor, 0);
	if (ancestor.slot)
		return OWNER(uid && (binding = entry_at(&bindings, ancestor.slot)) ? binding->head.uid : 0,
			     ancestor.slot);
	state = entry_at(&node, 0);
	return OWNER(uid, state && state->user_bindings ? slot_of_user(uid, state->everyone_slot) : 0);
}

/* Whether a socket is from a job's cgroup, and not slurmstepd's. */
static __always_inline bool is_from_job(__u64 sk, __u32 slot)
{
	owner maker = owner_by_origin(sk);

	return UID_OF(maker) && SLOT_OF(maker) == slot;
}

static __always_inline owner owner_of(struct bpf_sock *sk)
{
	struct socket_maker *maker = bpf_sk_storage_get(&socket_makers, sk, 0, 0);
	struct krsi_binding *binding = maker ? entry_at(&bindings, maker->slot) : 0;

	if (!binding || binding->head.id != maker->binding)
		return owner_by_origin(address_of(sk));
	return (binding->head.by_user ? owner_by_origin(address_of(sk)) : OWNER(binding->head.uid, maker->slot)) |
	       (maker->is_slurms ? SLURMS_COMMAND : 0);
}

/* The running task's, or NO_OWNER if it is in no job. */
__noinline owner current_owner(void)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;
	__u32 uid = PEEK(task_struct, bpf_get_current_task(), real_cred, uid.val);

	barrier_var(uid); /* or one load would serve for both uids, which the verifier refuses */
	return binding ? OWNER(binding->head.by_user ? uid : binding->head.uid, slot) : NO_OWNER;
}

/* What `other` is to the job that has `own`. One binding may have many users. */
static __always_inline __u64 peer_between(owner own, owner other)
{
	if (SLOT_OF(other) == SLOT_OF(own) && (UID_OF(other) == UID_OF(own) || !UID_OF(other)))
		return KRSI_OWN_JOB;
	return UID_OF(other) == UID_OF(own) ? KRSI_OWN_USER : KRSI_BIT(KRSI_PEER_OUTSIDE);
}

/* The binding whose rules hold for an owner's sockets, if it has one of these needs. */
static __always_inline struct krsi_binding *binding_of(owner own, krsi_needs needs)
{
	return UID_OF(own) ? binding_needing(SLOT_OF(own), needs) : 0;
}

/* The number by which other hosts know an owner's job, or 0. */
__noinline __u32 job_of(owner own)
{
	struct krsi_binding *binding = binding_of(own, KRSI_NEEDS_ALL);
	const struct krsi_policy *policy;
	krsi_table table;

	if (!binding || !(table = entry_at(&policies, KRSI_POLICY_INDEX(SLOT_OF(own), binding->generation))))
		return 0;
	policy = entry_at(table, 0);
	return policy ? policy->job : 0;
}
