/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's keys: one whose id is the target of a symlink, or "own", which is new. */
#include <linux/keyctl.h>

#include "try/try.h"

#define OWNER_MAY_DO_ALL 0x3f3f0000
#define KEYCTL_32 288

/* In a session keyring of its own, which goes when we do. */
static int new_key(void)
{
	int key;

	must(syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL));
	key = must(syscall(SYS_add_key, "user", "try", "secret", strlen("secret"), KEY_SPEC_SESSION_KEYRING));
	must(syscall(SYS_keyctl, KEYCTL_SETPERM, key, OWNER_MAY_DO_ALL));
	return key;
}

static int key_at(const char *path)
{
	char id[16] = "";

	if (is_own(path))
		return new_key();
	must(readlink(path, id, sizeof(id) - 1));
	return (int)number(id);
}

ATTEMPT(try_key_serve)
{
	char id[16];

	snprintf(id, sizeof(id), "%d", new_key());
	return symlink(id, operands[0]) < 0 ? -1 : linger();
}

ATTEMPT(try_key_read)
{
	return syscall(SYS_keyctl, KEYCTL_READ, key_at(operands[0]), NULL, 0);
}

ATTEMPT(try_key_read_32)
{
	return syscall_32(KEYCTL_32, KEYCTL_READ, (uint32_t)key_at(operands[0]), 0);
}

ATTEMPT(try_key_update)
{
	return syscall(SYS_keyctl, KEYCTL_UPDATE, key_at(operands[0]), "x", 1);
}

ATTEMPT(try_key_link)
{
	return syscall(SYS_keyctl, KEYCTL_LINK, key_at(operands[0]), KEY_SPEC_PROCESS_KEYRING);
}

ATTEMPT(try_key_invalidate)
{
	return syscall(SYS_keyctl, KEYCTL_INVALIDATE, key_at(operands[0]));
}

const struct attempt key_attempts[] = {
	{"key-serve", "PATH", try_key_serve},
	{"key-read", "PATH", try_key_read},
	{"key-read-32", "PATH", try_key_read_32},
	{"key-update", "PATH", try_key_update},
	{"key-link", "PATH", try_key_link},
	{"key-invalidate", "PATH", try_key_invalidate},
	{0},
};
