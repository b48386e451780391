/* One process acting on another: the actor's rules, then those of the job that is acted on. */
#pragma once

#include "judge.h"

struct encounter {
	__u64 signal; /* as a second-lane bit */
	__u32 actor_slot, target_slot;
	__u32 target_pid, target_uid;
	__u8 doing, suffering; /* the operation for each side */
	__u8 by_root;	       /* root outside any job, such as Slurm, is never stopped */
	__u8 no_actor;
};

static __always_inline bool is_root(const struct cred *cred)
{
	return !cred->uid.val || !cred->euid.val;
}

static __always_inline void set_target(struct encounter *encounter, const struct task_struct *target)
{
	encounter->target_slot = slot_of(address_of(target));
	encounter->target_pid = target->tgid;
	encounter->target_uid = target->real_cred->uid.val;
}

static __always_inline __u32 judge_side(struct check *check, const struct encounter *encounter, __u32 slot, __u32 op)
{
	__u64 peer = KRSI_BIT(encounter->actor_slot == encounter->target_slot ? KRSI_PEER_JOB : KRSI_PEER_OUTSIDE);
	struct krsi_policy *policy = watching(slot, op, peer);

	if (!policy)
		return 0;
	*check = (struct check){};
	begin_check(check, slot, op, peer);
	check->query.choices[1] = encounter->signal;
	check->detail.process.pid = encounter->target_pid;
	check->detail.process.uid = encounter->target_uid;
	check->no_actor = encounter->no_actor;
	return judge_placeless(check, policy);
}

static __always_inline int judge_encounter(const struct encounter *encounter)
{
	struct check check;
	__u32 error = judge_side(&check, encounter, encounter->actor_slot, encounter->doing);

	if (!error && (encounter->actor_slot || !encounter->by_root))
		error = judge_side(&check, encounter, encounter->target_slot, encounter->suffering);
	return refuse_with(error);
}
