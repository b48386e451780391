/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Signals: signal and signalled, and the node logger's protection. The kernel's own pass no hook. */
#include "peers.h"

#define SIGIO 29
#define SIGNALS (OP(SIGNAL) | OP(SIGNALLED) | KRSI_NEEDS_PROTECTION)

static __always_inline int judge_signal(struct peers *peers, int signal, bool is_outside_root)
{
	return judge_peers(peers, KRSI_OP_SIGNAL, KRSI_OP_SIGNALLED, KRSI_BIT((signal - 1) & 63), is_outside_root);
}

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

static __always_inline bool watches_own_signals(__u32 slot)
{
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	return binding && ((binding->filter.watched[KRSI_OP_SIGNAL] | binding->filter.watched[KRSI_OP_SIGNALLED]) &
			   KRSI_BIT(KRSI_PEER_JOB));
}

HOOK(krsi_signal, task_kill, ("int(task_struct*, kernel_siginfo*, int, cred*)", SIGNALS), struct task_struct *target,
     void *information, int signal, const struct cred *for_device)
{
	struct peers peers = {.target = address_of(target)};

	/* Signal 0 only asks whether a process exists. */
	if (!signal || address_of(for_device))
		return 0;
	if (refuses_for_logger(target, true))
		return -EPERM;
	peers.actor = bpf_get_current_task();
	peers.actor_slot = slot_of(peers.actor);
	peers.target_slot = peers.actor == peers.target ? peers.actor_slot : slot_of(peers.target);
	if (peers.actor_slot == peers.target_slot && !watches_own_signals(peers.actor_slot))
		return 0;
	return judge_signal(&peers, signal, !peers.actor_slot && is_root(peers.actor));
}

/*
 * F_SETOWN and F_SETSIG send any signal later, from another context, so note who asked. An entry for a
 * closed file is harmless, since the next file at its address passes here before it signals. If the map
 * is full, the job answers for all of its user's files without an entry.
 */
HOOK(krsi_set_owner, file_set_fowner, ("void(file*)", SIGNALS), struct file *file)
{
	struct krsi_node *state = entry_at(&node, 0);
	__u64 address = address_of(file);
	__u32 slot = current_slot();

	if (!slot)
		bpf_map_delete_elem(&file_owners, &address);
	else if (bpf_map_update_elem(&file_owners, &address, &slot, BPF_ANY) && state)
		state->spilled_owners[bpf_get_current_uid_gid() & 63] = slot;
	return 0;
}

static __always_inline __u32 slot_of_owner(const struct fown_struct *owner)
{
	struct krsi_node *state = entry_at(&node, 0);
	struct krsi_binding *binding;
	__u32 *slot, spilled;
	__u64 file = file_of_owner(owner);

	slot = bpf_map_lookup_elem(&file_owners, &file);
	if (slot || !state)
		return slot ? *slot : 0;
	spilled = state->spilled_owners[owner->uid.val & 63];
	binding = entry_at(&bindings, spilled);
	return binding && binding->head.uid == owner->uid.val ? spilled : 0;
}

HOOK(krsi_sigio, file_send_sigiotask, ("int(task_struct*, fown_struct*, int)", SIGNALS), struct task_struct *target,
     struct fown_struct *owner, int signal)
{
	struct peers peers = {.target = address_of(target)};

	if (refuses_for_logger(target, false))
		return -EPERM;
	peers.actor_slot = slot_of_owner(owner);
	peers.target_slot = slot_of(peers.target);
	return judge_signal(&peers, signal ?: SIGIO, !peers.actor_slot && (!owner->uid.val || !owner->euid.val));
}
