/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SHA-256, and random identifiers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGEST_SIZE 32

void digest_bytes(const void *bytes, size_t size, void *digest);
bool digest_descriptor(int descriptor, void *digest);
char *digest_text(const char *text);
/* Never 0, and small enough for a signed 64-bit field. */
uint64_t random_id(void);
