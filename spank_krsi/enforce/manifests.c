/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/manifests.h"

#include <bpf/bpf.h>

#include "util/files.h"

int manifest_share(const struct pinned *pinned, const struct krsi_manifest *manifest, const void *digests)
{
	CLOSED int descriptions = pinned_map(pinned, "manifests");
	uint32_t free_slot = KRSI_MAX_MANIFESTS;
	struct krsi_manifest held;

	for (uint32_t slot = 0; slot < KRSI_MAX_MANIFESTS && bpf_map_lookup_elem(descriptions, &slot, &held) == 0;
	     slot++) {
		if (memcmp(&held, manifest, sizeof(held)) == 0)
			return (int)slot;
		if (!held.count && free_slot == KRSI_MAX_MANIFESTS)
			free_slot = slot;
	}
	if (!digests)
		set_error("the kernel no longer has a manifest of the job's");
	else if (free_slot == KRSI_MAX_MANIFESTS)
		set_error("this node's jobs already use the limit of %d manifests", KRSI_MAX_MANIFESTS);
	else if (pinned_put_array(pinned, "digests", free_slot, digests, sizeof(struct krsi_digest), manifest->count) &&
		 bpf_map_update_elem(descriptions, &free_slot, manifest, BPF_ANY) == 0)
		return (int)free_slot;
	return -1;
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
	for (uint32_t slot = 0; slot < KRSI_MAX_MANIFESTS; slot++) {
		if (!(used & KRSI_BIT(slot)) && bpf_map_lookup_elem(descriptions, &slot, &held) == 0 && held.count) {
			bpf_map_update_elem(descriptions, &slot, &(struct krsi_manifest){0}, BPF_ANY);
			pinned_delete_map(pinned, "digests", slot);
		}
	}
}
