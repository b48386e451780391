/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One process acting on another: the actor's rules, then those of the job that is acted on. */
#pragma once

#include "verdict.h"

/* Addresses of tasks, and their slots. */
struct peers {
	__u64 actor; /* 0 if it is not known */
	__u64 target;
	__u32 actor_slot, target_slot;
	__u32 generation; /* of the first check, if both are the same job's */
};

static __always_inline bool is_root(__u64 task)
{
	return !PEEK(task_struct, task, real_cred, uid.val) || !PEEK(task_struct, task, real_cred, euid.val);
}

static __always_inline __u32 judge_side(struct peers *peers, __u32 slot, enum krsi_op op, __u64 signal)
{
	__u64 peer = KRSI_BIT(peers->actor_slot == peers->target_slot ? KRSI_PEER_JOB : KRSI_PEER_OUTSIDE);
	struct krsi_binding *binding = watching(slot, op, peer);
	struct check check;

	if (!binding)
		return 0;
	begin_check(&check, binding, slot, op, peer);
	if (peers->actor_slot == peers->target_slot)
		check.generation = peers->generation = peers->generation ?: check.generation;
	check.query.masks[1] = signal;
	check.detail.process.pid = PEEK(task_struct, peers->target, tgid);
	check.detail.process.uid = PEEK(task_struct, peers->target, real_cred, uid.val);
	check.actor = peers->actor;
	return judge_nameless(&check, binding);
}

/* `signal` is the second mask. Root outside any job, such as Slurm, is never stopped. */
static __always_inline int judge_peers(struct peers *peers, enum krsi_op doing, enum krsi_op suffering, __u64 signal,
				       bool is_outside_root)
{
	return refuse_with(judge_side(peers, peers->actor_slot, doing, signal)
				   ?: is_outside_root ? 0
						      : judge_side(peers, peers->target_slot, suffering, signal));
}
