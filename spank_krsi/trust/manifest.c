/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "trust/manifest.h"

#include <endian.h>
#include <stdlib.h>

#include "util/files.h"

#define MAGIC "KRSIMAN\n"
#define MANIFEST_VERSION 1
#define EXTENSION ".manifest"

/* The digests follow, and then a signature of all that came before it. Numbers are little-endian. */
struct header {
	char magic[8];
	uint32_t version, count;
	unsigned char signer[PUBLIC_KEY_SIZE];
};

static size_t signed_size(size_t count)
{
	return sizeof(struct header) + count * sizeof(struct digest);
}

static int compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, DIGEST_SIZE);
}

bool manifest_write(const char *path, struct manifest *manifest, const struct private_key *key)
{
	struct header *header = allocate(signed_size(manifest->count) + SIGNATURE_SIZE);
	struct digest *digests = (struct digest *)(header + 1);
	size_t count = 0;

	qsort(manifest->digests, manifest->count, sizeof(*digests), compare_digests);
	for (size_t i = 0; i < manifest->count; i++)
		if (!count || compare_digests(&digests[count - 1], &manifest->digests[i]))
			digests[count++] = manifest->digests[i];
	if (count > MAX_MANIFEST_FILES)
		return fail("a manifest holds at most %d files; sign these paths into two", MAX_MANIFEST_FILES);
	*manifest = (struct manifest){.digests = digests, .count = count};
	memcpy(header->magic, MAGIC, sizeof(header->magic));
	memcpy(header->signer, key->public, PUBLIC_KEY_SIZE);
	header->version = htole32(MANIFEST_VERSION);
	header->count = htole32((uint32_t)count);
	return key_sign(key, header, signed_size(count), (unsigned char *)&digests[count]) &&
	       replace_file(path, header, signed_size(count) + SIGNATURE_SIZE, 0644);
}

static bool is_trusted_key(const char *directory, const char *path, const unsigned char *signer, bool check_owners)
{
	strings files = list_directory(directory);
	unsigned char public[PUBLIC_KEY_SIZE];

	FOR_EACH(file, files) {
		const char *key = format("%s/%s", directory, *file);

		if (has_suffix(key, ".pub") && key_read_public(key, public) &&
		    memcmp(public, signer, sizeof(public)) == 0)
			return !check_owners || check_trusted(key);
	}
	return fail("%s is signed by a key that is not trusted; copy that key's .pub file to %s, or sign it again",
		    path, directory);
}

static bool is_intact(const struct header *header, size_t size, bool (*was_verified)(const struct manifest *),
		      struct manifest *manifest)
{
	struct {
		struct header header;
		unsigned char signature[SIGNATURE_SIZE];
	} ends = {.header = *header};

	if (!manifest->count || size != signed_size(manifest->count) + SIGNATURE_SIZE)
		return false;
	memcpy(ends.signature, &manifest->digests[manifest->count], SIGNATURE_SIZE);
	digest_bytes(&ends, sizeof(ends), &manifest->identity);
	return (was_verified && was_verified(manifest)) ||
	       key_verify(header->signer, header, size - SIGNATURE_SIZE, ends.signature);
}

bool manifest_read(const char *directory, const char *name, bool check_owners,
		   bool (*was_verified)(const struct manifest *), struct manifest *manifest)
{
	const char *path = format("%s/%s" EXTENSION, directory, name);
	struct header *header;
	size_t size;

	if (!exists(path))
		return fail("the manifest %s is missing; make it with krsi sign", path);
	if ((check_owners && !check_trusted(path)) ||
	    !(header = (struct header *)read_file(path, signed_size(MAX_MANIFEST_FILES) + SIGNATURE_SIZE, &size)))
		return false;
	if (size < sizeof(*header) || memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		return fail("%s is not a manifest; make it with krsi sign", path);
	if (le32toh(header->version) != MANIFEST_VERSION)
		return fail("%s has version %u, and this release reads %d; upgrade this node", path,
			    le32toh(header->version), MANIFEST_VERSION);
	*manifest = (struct manifest){.digests = (struct digest *)(header + 1), .count = le32toh(header->count)};
	if (!is_intact(header, size, was_verified, manifest))
		return check_ed25519() &&
		       fail("%s was altered or cut short after it was signed; copy or sign it again", path);
	return is_trusted_key(directory, path, header->signer, check_owners);
}

strings manifest_names(const char *directory)
{
	strings files = list_directory(directory), names = {0};

	FOR_EACH(file, files)
		if (has_suffix(*file, EXTENSION))
			APPEND(names, copy_text(*file, strlen(*file) - strlen(EXTENSION)));
	return names;
}

bool manifest_has(const struct manifest *manifest, const struct digest *digest)
{
	return bsearch(digest, manifest->digests, manifest->count, sizeof(*digest), compare_digests);
}

const char *trust_directory(const char *policy_dir)
{
	return format("%s/trust", policy_dir);
}
