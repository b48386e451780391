/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Signals: signal and signalled, and the node logger's protection. The kernel's own pass no hook. */
#include "peers.h"
#include "shares.h"

#define SIGIO 29
#define SIGNALS (OP(SIGNAL) | OP(SIGNALLED) | KRSI_NEEDS_PROTECTION)
#define SIGNAL_BIT(signal) KRSI_BIT(((signal) - 1) & 63)

static __always_inline bool refuses_for_logger(const struct task_struct *target, bool by_current)
{
	struct krsi_node *state = entry_at(&node, 0);
	__u32 actor;

	if (!state || !state->logger_pid || state->logger_pid != target->tgid)
		return false;
	actor = by_current ? bpf_get_current_pid_tgid() >> 32 : 0;
	if (actor == 1 || actor == state->logger_pid)
		return false;
	__sync_fetch_and_add(&state->refused_signals, 1);
	return true;
}

HOOK(krsi_signal, task_kill, ("int(task_struct*, kernel_siginfo*, int, cred*)", SIGNALS), struct task_struct *target,
     void *information, int signal, const struct cred *for_device)
{
	/* Signal 0 only asks whether a process exists. */
	if (!signal || address_of(for_device))
		return 0;
	if (refuses_for_logger(target, true))
		return -EPERM;
	return on_process(bpf_get_current_task(), address_of(target), KRSI_OP_SIGNAL, KRSI_OP_SIGNALLED,
			  SIGNAL_BIT(signal));
}

#define SEVERAL 0xffffffffU

/*
 * F_SETOWN and F_SETSIG send any signal later, from another context, so note who asked. An entry for a closed file is
 * harmless, since the next file at its address passes here before it signals. A job that is past its share answers for
 * all of its user's files that have no entry.
 */
HOOK(krsi_set_owner, file_set_fowner, ("void(file*)", SIGNALS), struct file *file)
{
	__u32 slot = current_slot(), uid = bpf_get_current_uid_gid();
	struct krsi_binding *binding = entry_at(&bindings, slot);
	__u64 address = address_of(file);
	struct krsi_share *share;

	if (!binding || holder_of(&file_owners, address) == slot)
		return 0;
	share = &binding->shares[KRSI_FILE_OWNERS];
	forget_object(&file_owners, KRSI_FILE_OWNERS, address);
	if (note_object(&file_owners, share, KRSI_FILE_OWNERS_SHARE, address, slot) || !slot)
		return 0;
	binding->spilled_uid = share->limit_hits && binding->spilled_uid != uid ? SEVERAL : uid;
	count_limit_hit(binding, KRSI_FILE_OWNERS);
	return 0;
}

struct spill_search {
	__u64 uid, slot;
};

static long try_spilled(__u32 index, struct spill_search *search)
{
	struct krsi_binding *binding = entry_at(&bindings, index + 1);

	if (binding && binding->shares[KRSI_FILE_OWNERS].limit_hits &&
	    (binding->spilled_uid == search->uid || binding->spilled_uid == SEVERAL))
		search->slot = search->slot ? SEVERAL : index + 1;
	return 0;
}

/* Returns 0 for a process in no job, or SEVERAL. `zero` hides the first value of the search from the verifier. */
__noinline __u32 slot_of_owner(__u64 owner, __u32 uid, __u64 zero)
{
	struct spill_search search = {uid, zero};
	struct krsi_node *state = entry_at(&node, 0);
	__u32 slot = holder_of(&file_owners, file_of_owner(owner));

	if (slot != NO_HOLDER)
		return slot;
	if (state && state->limit_hits[KRSI_FILE_OWNERS])
		bpf_loop(KRSI_MAX_BINDINGS, try_spilled, &search, 0);
	return search.slot;
}

/* A frame of its own leaves the hook's stack to the check. */
__noinline __u32 slot_of_target(__u64 task)
{
	return slot_of(task);
}

HOOK(krsi_sigio, file_send_sigiotask, ("int(task_struct*, fown_struct*, int)", SIGNALS), struct task_struct *target,
     struct fown_struct *owner, int signal)
{
	struct peers peers = {.target = address_of(target)};

	if (refuses_for_logger(target, false))
		return -EPERM;
	peers.actor_slot = slot_of_owner(address_of(owner), owner->uid.val, 0);
	/* Each of those jobs has been told of its limit, and none may hide behind another. */
	if (peers.actor_slot == SEVERAL)
		return -EPERM;
	peers.target_slot = slot_of_target(peers.target);
	peers.actor_uid = owner->uid.val;
	return judge_peers(&peers, KRSI_OP_SIGNAL, KRSI_OP_SIGNALLED, SIGNAL_BIT(signal ?: SIGIO),
			   !peers.actor_slot && (!owner->uid.val || !owner->euid.val));
}
