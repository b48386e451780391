/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SHA-256, base64 and random identifiers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGEST_SIZE 32

/* `digest` has room for DIGEST_SIZE bytes. */
void digest_bytes(const void *bytes, size_t size, void *digest);
/* Of the whole file, whatever the descriptor's offset. Fails if it can't be read; the error names no path. */
bool digest_descriptor(int descriptor, void *digest);
/* In hexadecimal. */
char *digest_text(const char *text);
char *to_base64(const void *bytes, size_t size);
/* NULL, with no error, if it is not base64. A NUL follows the result. */
char *from_base64(const char *text, size_t *size);
/* Never 0, and small enough for a signed 64-bit field. */
uint64_t random_id(void);
