/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/manifests.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "util/files.h"

struct krsi_manifest manifest_description(const struct manifest *manifest)
{
	struct krsi_manifest description = {.count = manifest->count};

	memcpy(&description.identity, &manifest->identity, sizeof(description.identity));
	return description;
}

static const struct krsi_manifest free_slot;
/* Stands while a slot's digests come or go. Whoever finds it under the node's lock has found a change that failed. */
static const struct krsi_manifest changing_slot = {.count = 1};

static bool describe(int descriptions, int slot, struct krsi_manifest description)
{
	return bpf_map_update_elem(descriptions, &slot, &description, BPF_ANY) == 0 ||
	       fail("the kernel refused a manifest's description: %m");
}

/* Returns the first slot with this description, or -1. */
static int find_slot(int descriptions, struct krsi_manifest wanted)
{
	struct krsi_manifest held;

	for (int slot = 0; slot < KRSI_MAX_MANIFESTS && bpf_map_lookup_elem(descriptions, &slot, &held) == 0; slot++)
		if (memcmp(&held, &wanted, sizeof(held)) == 0)
			return slot;
	return -1;
}

int manifest_share(const struct pinned *pinned, const struct manifest *manifest)
{
	CLOSED int descriptions = pinned_map(pinned, "manifests");
	struct krsi_manifest description = manifest_description(manifest);
	int slot = find_slot(descriptions, description);

	if (slot >= 0)
		return slot;
	if (!manifest->digests)
		set_error("the kernel no longer has a manifest of the job's");
	else if ((slot = find_slot(descriptions, changing_slot)) < 0 && (slot = find_slot(descriptions, free_slot)) < 0)
		set_error("this node's jobs already use the limit of %d manifests", KRSI_MAX_MANIFESTS);
	else if (describe(descriptions, slot, changing_slot) &&
		 pinned_put_array(pinned, "digests", (uint32_t)slot, manifest->digests, sizeof(struct krsi_digest),
				  manifest->count) &&
		 describe(descriptions, slot, description))
		return slot;
	return -1;
}

static bool has_digests(const struct pinned *pinned, const struct manifest *manifest)
{
	CLOSED int descriptions = pinned_map(pinned, "manifests");
	int slot = find_slot(descriptions, manifest_description(manifest));
	CLOSED int map = slot < 0 ? -1 : pinned_inner_map(pinned, "digests", (uint32_t)slot);
	size_t size = manifest->count * sizeof(struct krsi_digest);
	void *held = mmap(NULL, size, PROT_READ, MAP_SHARED, map, 0);
	bool is_same;

	if (held == MAP_FAILED)
		return false;
	is_same = memcmp(held, manifest->digests, size) == 0;
	munmap(held, size);
	/* No lock is held, so another manifest may have taken the slot before its map was opened. */
	return is_same && find_slot(descriptions, manifest_description(manifest)) == slot;
}

bool manifest_is_held(const struct manifest *manifest)
{
	PINNED struct pinned pinned;

	return pinned_open(&pinned, this_build_id) && has_digests(&pinned, manifest);
}

void manifests_trim(const struct pinned *pinned)
{
	CLOSED int descriptions = pinned_map(pinned, "manifests");
	struct krsi_manifest held;
	uint64_t used = 0;

	/* Its bindings don't say which they use, so its manifests go when it does. */
	if (pinned->abi == FIRST_ABI)
		return;
	FOR_EACH_SLOT(slot, pinned)
		used |= pinned_binding(pinned, slot)->manifests;
	/* Not by looking in `digests`: before Linux 6.8, each lookup in a map of maps waits for an RCU grace period. */
	for (int slot = 0; slot < KRSI_MAX_MANIFESTS && bpf_map_lookup_elem(descriptions, &slot, &held) == 0; slot++) {
		if (used & KRSI_BIT(slot) || memcmp(&held, &free_slot, sizeof(held)) == 0)
			continue;
		if (describe(descriptions, slot, changing_slot) && pinned_delete_map(pinned, "digests", (uint32_t)slot))
			describe(descriptions, slot, free_slot);
	}
}
