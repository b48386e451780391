/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ed25519 keys, in the PEM files that `openssl pkey` reads too. */
#pragma once

#include "util/text.h"

#define PUBLIC_KEY_SIZE 32
#define SIGNATURE_SIZE 64

struct private_key {
	unsigned char secret[32], public[PUBLIC_KEY_SIZE];
};

/* Writes STEM.key and STEM.pub. It replaces neither. */
bool key_create(const char *stem);
bool key_read_private(const char *path, struct private_key *key);
bool key_read_public(const char *path, unsigned char *public);
bool key_sign(const struct private_key *key, const void *bytes, size_t size, unsigned char *signature);
bool key_verify(const unsigned char *public, const void *bytes, size_t size, const unsigned char *signature);

/* Ask this when a key or signature seems bad: the fault may be the host's. */
bool check_ed25519(void);
