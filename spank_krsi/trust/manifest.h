/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A signed list of the SHA-256 digests of files that may run. docs/signing.md has the format. */
#pragma once

#include "trust/keys.h"
#include "util/digest.h"

#define MAX_MANIFEST_FILES 4000000

struct digest {
	unsigned char bytes[DIGEST_SIZE];
};

struct manifest {
	struct digest identity;
	struct digest *digests; /* sorted */
	size_t count;
};

/* Sorts the digests, drops repeats, and writes the file. */
bool manifest_write(const char *path, struct manifest *manifest, const struct private_key *key);
/* Reads DIRECTORY/NAME.manifest, which a key in DIRECTORY must have signed. */
bool manifest_read(const char *directory, const char *name, bool check_owners, struct manifest *manifest);
strings manifest_names(const char *directory);
bool manifest_has(const struct manifest *manifest, const struct digest *digest);
const char *trust_directory(const char *policy_dir);
