/* SPDX-License-Identifier: GPL-2.0-or-later */
/* System V shared memory, queues and semaphores: ipc. An object is the job's if one of its tasks made it. */
#include "shares.h"
#include "verdict.h"

#define IPC_RMID 0
#define IPC_SET 1

static __always_inline int on_make(const struct kern_ipc_perm *object)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	/* Even without a rule, since the job's next policy may have one. */
	if (!binding ||
	    note_object(&ipc_makers, &binding->shares[KRSI_IPC_MAKERS], KRSI_IPC_MAKERS_SHARE, address_of(object),
			slot) ||
	    !(binding->filter.needs & OP(IPC)))
		return 0;
	count_limit_hit(binding, KRSI_IPC_MAKERS);
	return -ENOSPC;
}

static __always_inline int on_free(const struct kern_ipc_perm *object)
{
	forget_object(&ipc_makers, KRSI_IPC_MAKERS, address_of(object));
	return 0;
}

/* Its own function, so that its key is not on the stack during a check. */
__noinline __u32 ipc_maker(__u64 address)
{
	return holder_of(&ipc_makers, address);
}

static __always_inline int on_use(const struct kern_ipc_perm *object, bool removes)
{
	__u64 peer;
	__u32 slot = current_slot(), maker;
	struct krsi_binding *binding = binding_needing(slot, OP(IPC));
	struct check check;

	if (!binding)
		return 0;
	maker = ipc_maker(address_of(object));
	/* Nothing says which of its user's objects a job made before it had a binding, and MPI may need them. */
	if (maker == NO_HOLDER && binding->is_adopted && object->cuid.val == binding->head.uid)
		maker = slot;
	peer = peer_of(binding, maker == slot, object->cuid.val);
	/* Making one is not judged, so a job that couldn't remove its own would fill the node with them. */
	if (!(binding->filter.watched[KRSI_OP_IPC] & peer) || (removes && maker == slot))
		return 0;

	begin_check(&check, binding, slot, KRSI_OP_IPC, peer);
	check.detail.ipc.key = object->key;
	check.detail.ipc.id = object->id;
	return refuse_with(judge_nameless(&check, binding));
}

HOOK(krsi_ipc, ipc_permission, ("int(kern_ipc_perm*, int)", OP(IPC)), struct kern_ipc_perm *object)
{
	return on_use(object, false);
}

/* Removing an object or changing its owner passes no permission hook. Each kind has hooks of its own. */
#define IPC_HOOKS(kind, prefix, control) \
	HOOK(krsi_##kind##_free, prefix##_free_security, ("void(kern_ipc_perm*)", EVERY_POLICY), \
	     struct kern_ipc_perm *object) \
	{ \
		return on_free(object); \
	} \
	HOOK(krsi_##kind##_make, prefix##_alloc_security, ("int(kern_ipc_perm*)", EVERY_POLICY), \
	     struct kern_ipc_perm *object) \
	{ \
		return on_make(object); \
	} \
	HOOK(krsi_##kind##_ctl, prefix##_##control, ("int(kern_ipc_perm*, int)", OP(IPC)), \
	     struct kern_ipc_perm *object, int command) \
	{ \
		return !IS_NULL(object) && (command == IPC_RMID || command == IPC_SET) \
			       ? on_use(object, command == IPC_RMID) \
			       : 0; \
	}

IPC_HOOKS(shm, shm, shmctl)
IPC_HOOKS(sem, sem, semctl)
IPC_HOOKS(msg, msg_queue, msgctl)
