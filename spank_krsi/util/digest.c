/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The EVP interface would spend more on loading its provider than a prolog spends on everything else. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "util/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sys/random.h>
#include <unistd.h>

#include "util/text.h"

void digest_bytes(const void *bytes, size_t size, void *digest)
{
	SHA256_CTX state;

	SHA256_Init(&state);
	SHA256_Update(&state, bytes, size);
	SHA256_Final(digest, &state);
}

bool digest_descriptor(int descriptor, void *digest)
{
	char block[1 << 16];
	SHA256_CTX state;
	ssize_t got;

	SHA256_Init(&state);
	for (off_t at = 0; (got = pread(descriptor, block, sizeof(block), at)) > 0; at += got)
		SHA256_Update(&state, block, (size_t)got);
	SHA256_Final(digest, &state);
	return got == 0 || fail("%m");
}

char *digest_text(const char *text)
{
	unsigned char digest[DIGEST_SIZE];

	digest_bytes(text, strlen(text), digest);
	return hex(digest, sizeof(digest));
}

uint64_t random_id(void)
{
	uint64_t id = 0;

	while (getrandom(&id, sizeof(id), 0) != sizeof(id) || !(id >> 1))
		continue;
	return id >> 1;
}

char *to_base64(const void *bytes, size_t size)
{
	char *text = allocate(size / 3 * 4 + 5);

	EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
	return text;
}

char *from_base64(const char *text, size_t *size)
{
	char *bytes = allocate(strlen(text) + 1);
	int length = EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text, (int)strlen(text));

	if (length < 0)
		return NULL;
	*size = length ? (size_t)length - has_suffix(text, "=") - has_suffix(text, "==") : 0;
	return bytes;
}
