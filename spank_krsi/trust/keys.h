/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ed25519 keys, in the PEM files that `openssl pkey` reads too. */
#pragma once

#include "util/text.h"

#define PUBLIC_KEY_SIZE 32
#define SIGNATURE_SIZE 64

struct private_key {
	unsigned char secret[32], public[PUBLIC_KEY_SIZE];
};

/* Writes STEM.key and STEM.pub. Fails if either exists. */
bool key_create(const char *stem);
/* Fails too if anyone but its owner has access to the file. */
bool key_read_private(const char *path, struct private_key *key);
/* Doesn't check who owns the file. `public` has room for PUBLIC_KEY_SIZE bytes. */
bool key_read_public(const char *path, unsigned char *public);
/* `signature` has room for SIGNATURE_SIZE bytes. */
bool key_sign(const struct private_key *key, const void *bytes, size_t size, unsigned char *signature);
/* Sets no error. */
bool key_verify(const unsigned char *public, const void *bytes, size_t size, const unsigned char *signature);

/* Ask this when a key or signature seems bad: the fault may be the host's. */
bool check_ed25519(void);
