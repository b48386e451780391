/* Signals: signal and signalled, and the node logger's protection. The kernel's own pass no hook. */
#include "peers.h"

#define SIGIO 29

static __always_inline void begin_signal(struct encounter *encounter, const struct task_struct *target, int signal)
{
	encounter->doing = KRSI_OP_SIGNAL;
	encounter->suffering = KRSI_OP_SIGNALLED;
	encounter->signal = KRSI_BIT((signal - 1) & 63);
	set_target(encounter, target);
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

SEC("lsm/task_kill")
int BPF_PROG(krsi_signal, struct task_struct *target, void *information, int signal, const struct cred *for_device)
{
	struct encounter encounter = {};
	__u32 actor_slot, target_slot;

	/* Signal 0 only asks whether a process exists. */
	if (!signal || address_of(for_device))
		return 0;
	if (refuses_for_logger(target, true))
		return -EPERM;
	actor_slot = current_slot();
	target_slot = bpf_get_current_task() == address_of(target) ? actor_slot : slot_of(address_of(target));
	if (actor_slot == target_slot && !watching(actor_slot, KRSI_OP_SIGNAL, KRSI_BIT(KRSI_PEER_JOB)) &&
	    !watching(actor_slot, KRSI_OP_SIGNALLED, KRSI_BIT(KRSI_PEER_JOB)))
		return 0;
	encounter.actor_slot = actor_slot;
	encounter.by_root = is_root(bpf_get_current_task_btf()->real_cred);
	begin_signal(&encounter, target, signal);
	return judge_encounter(&encounter);
}

/*
 * F_SETOWN and F_SETSIG send any signal later, from another context, so note who asked. An entry for a
 * closed file is harmless, since the next file at its address passes here before it signals. If the map
 * is full, the job answers for all of its user's files without an entry.
 */
SEC("lsm/file_set_fowner")
int BPF_PROG(krsi_set_owner, struct file *file)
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

SEC("lsm/file_send_sigiotask")
int BPF_PROG(krsi_sigio, struct task_struct *target, struct fown_struct *owner, int signal)
{
	struct encounter encounter = {.no_actor = true};

	if (refuses_for_logger(target, false))
		return -EPERM;
	encounter.actor_slot = slot_of_owner(owner);
	encounter.by_root = !owner->uid.val || !owner->euid.val;
	begin_signal(&encounter, target, signal ?: SIGIO);
	return judge_encounter(&encounter);
}
