/* System V shared memory, queues and semaphores: ipc. An object is the job's if one of its tasks made it. */
#include "judge.h"

#define IPC_RMID 0
#define IPC_SET 1

static __always_inline int on_make(const struct kern_ipc_perm *object)
{
	__u64 address = address_of(object), id;
	__u32 slot = current_slot();

	if (!slot_needs(slot, KRSI_OP_BIT(IPC)))
		return 0;
	id = binding_id(slot);
	return bpf_map_update_elem(&ipc_makers, &address, &id, BPF_ANY) ? -ENOSPC : 0;
}

static __always_inline int on_free(const struct kern_ipc_perm *object)
{
	__u64 address = address_of(object);

	bpf_map_delete_elem(&ipc_makers, &address);
	return 0;
}

static __always_inline int on_use(const struct kern_ipc_perm *object)
{
	__u64 address = address_of(object), peer, *maker;
	__u32 slot = current_slot();
	struct krsi_policy *policy;

	if (!slot_needs(slot, KRSI_OP_BIT(IPC)))
		return 0;
	maker = bpf_map_lookup_elem(&ipc_makers, &address);
	peer = KRSI_BIT(maker && *maker == binding_id(slot) ? KRSI_PEER_JOB : KRSI_PEER_OUTSIDE);
	policy = watching(slot, KRSI_OP_IPC, peer);
	if (!policy)
		return 0;

	CHECK(check);
	begin_check(&check, slot, KRSI_OP_IPC, peer);
	check.detail.ipc.key = object->key;
	check.detail.ipc.id = object->id;
	return refuse_with(judge_placeless(&check, policy));
}

SEC("lsm/ipc_permission")
int BPF_PROG(krsi_ipc, struct kern_ipc_perm *object)
{
	return on_use(object);
}

/* Removing an object or changing its owner passes no permission hook. Each kind has hooks of its own. */
#define IPC_HOOKS(kind, prefix, control) \
	SEC("lsm/" prefix "_alloc_security") \
	int BPF_PROG(krsi_##kind##_make, struct kern_ipc_perm *object) \
	{ \
		return on_make(object); \
	} \
	SEC("lsm/" prefix "_free_security") \
	int BPF_PROG(krsi_##kind##_free, struct kern_ipc_perm *object) \
	{ \
		return on_free(object); \
	} \
	SEC("lsm/" prefix "_" control) \
	int BPF_PROG(krsi_##kind##_ctl, struct kern_ipc_perm *object, int command) \
	{ \
		return !IS_NULL(object) && (command == IPC_RMID || command == IPC_SET) ? on_use(object) : 0; \
	}

IPC_HOOKS(shm, "shm", "shmctl")
IPC_HOOKS(sem, "sem", "semctl")
IPC_HOOKS(msg, "msg_queue", "msgctl")
