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
	struct digest identity; /* of its header and signature, and so of its content if that is valid */
	struct digest *digests; /* sorted */
	size_t count;
};

/* Sorts the digests, drops repeats, and replaces the file. It doesn't set `identity`. Fails past MAX_MANIFEST_FILES. */
bool manifest_write(const char *path, struct manifest *manifest, const struct private_key *key);
/*
 * Reads DIRECTORY/NAME.manifest. Fails unless it is intact and a key in DIRECTORY signed it; with `check_owners`,
 * also unless only root can change both files. `was_verified` may be NULL. It spares the check of the signature, which
 * is slow, by knowing a manifest with this identity and these very digests that has passed it.
 */
bool manifest_read(const char *directory, const char *name, bool check_owners,
		   bool (*was_verified)(const struct manifest *), struct manifest *manifest);
/* Checks none of them. Empty if the directory can't be read. */
strings manifest_names(const char *directory);
/* The manifest must have been read or written, so that it is sorted. */
bool manifest_has(const struct manifest *manifest, const struct digest *digest);
const char *trust_directory(const char *policy_dir);
