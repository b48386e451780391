/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's keys: keyring. A key is the job's if one of its tasks made it. */
#include <linux/keyctl.h>

#include "shares.h"
#include "verdict.h"

#define KEY_NEED_WRITE 3
#define KEY_NEED_SEARCH 4
#define KEY_NEED_LINK 5
#define KEY_NEED_SETATTR 6
#define KEY_NEED_UNLINK 7

/* These search for their key only to see who possesses it, and then ask again for what they need.
 * KEYCTL_READ is not among them: it lets a possessor read whatever that second answer is. */
#define ASK_AGAIN \
	(KRSI_BIT(KEYCTL_UPDATE) | KRSI_BIT(KEYCTL_REVOKE) | KRSI_BIT(KEYCTL_CHOWN) | KRSI_BIT(KEYCTL_SETPERM) | \
	 KRSI_BIT(KEYCTL_DESCRIBE) | KRSI_BIT(KEYCTL_LINK) | KRSI_BIT(KEYCTL_UNLINK) | KRSI_BIT(KEYCTL_SET_TIMEOUT))

/* A job's own keys must hang from its user's keyrings, so those are judged only when it would damage them. */
static __always_inline bool damages_keyring(__u64 key, int need, int command, int id)
{
	if (need == KEY_NEED_WRITE)
		return command == KEYCTL_CLEAR || command == KEYCTL_REVOKE;
	if (need == KEY_NEED_SEARCH)
		return command == KEYCTL_INVALIDATE && (id < 0 || id == (int)PEEK(key, key, serial));
	return (need == KEY_NEED_LINK && command == KEYCTL_MOVE) || need == KEY_NEED_SETATTR || need == KEY_NEED_UNLINK;
}

/* The kernel's own look-ups come in other system calls, or under credentials that it has borrowed. */
__noinline int is_users_use(__u64 key, int need)
{
	const struct task_struct *task = current_task();
	char type[sizeof("keyring") + 1] = {};
	int command = 0, id = 0;
	enum key_call call = key_call(&command, &id);

	if (call == NO_KEY_CALL || address_of(task->cred) != address_of(task->real_cred))
		return false;
	if (call != CALL_KEYCTL)
		command = -1;
	bpf_probe_read_kernel_str(type, sizeof(type), (void *)PEEK(key, key, type, name));
	if (IS_TEXT(type, "keyring"))
		return damages_keyring(key, need, command, id);
	return need != KEY_NEED_SEARCH || (__u32)command >= 64 || !((ASK_AGAIN >> command) & 1);
}

HOOK(krsi_key_make, key_alloc, ("int(key*, cred*, int)", OP(KEYRING)), struct key *key)
{
	note_maker(address_of(key), current_slot());
	return 0;
}

/* The reference is an address, whose lowest bit says who possesses the key. The verifier would refuse it as a pointer.
 */
__noinline __u64 key_of_reference(__u64 argument)
{
	__u64 reference = 0;

	bpf_probe_read_kernel(&reference, sizeof(reference), (void *)argument);
	return reference & ~1ULL;
}

HOOK(krsi_key, key_permission,
     ("int(__key_reference_with_attributes*, cred*, int)", OP(KEYRING), .reads_registers = true), void *reference,
     const struct cred *cred, int need)
{
	__u32 slot = current_slot();
	struct krsi_binding *binding = binding_needing(slot, OP(KEYRING));
	struct check check;
	__u64 key;

	if (!binding)
		return 0;
	key = key_of_reference(address_of(ctx));
	if (maker_of(key) == slot || !is_users_use(key, need))
		return 0;
	begin_check(&check, binding, slot, KRSI_OP_KEYRING, KRSI_NO_VALUE);
	check.detail.key_id = PEEK(key, key, serial);
	return refuse_with(judge_nameless(&check, binding));
}
