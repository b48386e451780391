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
	__u32 actor_uid;
};

/* Frames of their own leave the hook's stack to the check. */
__noinline __u32 uid_of(__u64 task)
{
	return PEEK(task_struct, task, real_cred, uid.val);
}

__noinline int is_root(__u64 task)
{
	return !PEEK(task_struct, task, real_cred, uid.val) || !PEEK(task_struct, task, real_cred, euid.val);
}

/* Whether both are in no job, or in one job that no rule stops from doing this to itself. */
static __always_inline bool is_unwatched(const struct peers *peers, enum krsi_op doing, enum krsi_op suffering)
{
	struct krsi_binding *binding;

	if (peers->actor_slot != peers->target_slot)
		return false;
	binding = peers->actor_slot ? entry_at(&bindings, peers->actor_slot) : 0;
	return !binding || !((binding->filter.watched[doing] | binding->filter.watched[suffering]) & KRSI_OWN_JOB);
}

static __always_inline __u32 judge_side(struct peers *peers, bool is_actors, enum krsi_op op, __u64 second_mask)
{
	__u32 slot = is_actors ? peers->actor_slot : peers->target_slot;
	struct krsi_binding *binding = binding_needing(slot, KRSI_BIT(op));
	struct check check;

	if (!binding)
		return 0;
	begin_check(&check, binding, slot, op, 0);
	check.detail.process.uid = uid_of(peers->target);
	check.query.masks[0] = peer_of(binding, peers->actor_slot == peers->target_slot,
				       is_actors ? check.detail.process.uid : peers->actor_uid);
	if (!(binding->filter.watched[op] & check.query.masks[0]))
		return 0;
	if (peers->actor_slot == peers->target_slot)
		check.generation = peers->generation = peers->generation ?: check.generation;
	check.query.masks[1] = second_mask;
	check.detail.process.pid = PEEK(task_struct, peers->target, tgid);
	check.actor = peers->actor;
	return judge_nameless(&check, binding);
}

/* Root outside any job, such as Slurm, is never stopped. */
static __always_inline int judge_peers(struct peers *peers, enum krsi_op doing, enum krsi_op suffering,
				       __u64 second_mask, bool is_outside_root)
{
	return refuse_with(judge_side(peers, true, doing, second_mask)
				   ?: is_outside_root ? 0
						      : judge_side(peers, false, suffering, second_mask));
}

/* The running task is the one on record, even if it only asks `actor` to act. */
static __always_inline int on_process(__u64 actor, __u64 target, enum krsi_op doing, enum krsi_op suffering,
				      __u64 second_mask)
{
	struct peers peers = {.target = target, .actor_slot = slot_of(actor)};

	peers.target_slot = actor == target ? peers.actor_slot : slot_of(target);
	if (is_unwatched(&peers, doing, suffering))
		return 0;
	peers.actor = bpf_get_current_task();
	peers.actor_uid = uid_of(actor);
	return judge_peers(&peers, doing, suffering, second_mask, !peers.actor_slot && is_root(actor));
}
