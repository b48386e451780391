/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/abi.h"

#include <bpf/bpf.h>

#include "util/text.h"

#define ID_SIZE sizeof(__u32) /* of a slot, an index, a uid or an inner map's id */

static const struct layout {
	const char *name;
	unsigned first_abi, last_abi;
	size_t key_size, value_size;
} layouts[] = {
	{"node", 1, 1, ID_SIZE, FIRST_ABI_NODE_SIZE},
	{"bindings", 1, 1, ID_SIZE, 1160},
	{"events[]", 1, 1, sizeof(__u64), offsetof(struct krsi_event, generation)},
	{"tables", 1, 1, ID_SIZE, ID_SIZE},
	{"tables[]", 1, 1, ID_SIZE, sizeof(union krsi_cell)},
	{"file_owners", 1, 1, sizeof(__u64), ID_SIZE},
	{"ipc_makers", 1, 1, sizeof(__u64), sizeof(__u64)},

	{"node", 2, KRSI_ABI, ID_SIZE, sizeof(struct krsi_node)},
	{"bindings", 2, KRSI_ABI, ID_SIZE, sizeof(struct krsi_binding)},
	{"events[]", 2, KRSI_ABI, sizeof(__u64), sizeof(struct krsi_event)},
	{"policies", 2, KRSI_ABI, ID_SIZE, ID_SIZE},
	{"policies[]", 2, KRSI_ABI, ID_SIZE, sizeof(union krsi_page)},
	{"counters", 2, KRSI_ABI, ID_SIZE, ID_SIZE},
	{"counters[]", 2, KRSI_ABI, ID_SIZE, sizeof(struct krsi_counters)},
	{"file_owners", 2, KRSI_ABI, sizeof(struct krsi_object_key), ID_SIZE},
	{"ipc_makers", 2, KRSI_ABI, sizeof(struct krsi_object_key), ID_SIZE},
	{"object_makers", 2, KRSI_ABI, sizeof(struct krsi_object_key), ID_SIZE},

	{"events", 1, KRSI_ABI, ID_SIZE, ID_SIZE},
	{"cgroups", 1, KRSI_ABI, sizeof(__u64), ID_SIZE},
	{"users", 1, KRSI_ABI, ID_SIZE, ID_SIZE},
	{"marks", 1, KRSI_ABI, sizeof(__u64), KRSI_MARK_SIZE},
	{"digests", 1, KRSI_ABI, ID_SIZE, ID_SIZE},
	{"digests[]", 1, KRSI_ABI, ID_SIZE, sizeof(struct krsi_digest)},
	{"manifests", 1, KRSI_ABI, ID_SIZE, sizeof(struct krsi_manifest)},
};

_Static_assert(KRSI_ABI == 2 && sizeof(struct krsi_node) == 520 && sizeof(struct krsi_binding) == 864 &&
		       sizeof(struct krsi_event) == 1920 && sizeof(struct krsi_counters) == 128 &&
		       sizeof(struct krsi_manifest) == 40,
	       "a layout has changed: raise KRSI_ABI, and keep the old sizes in layouts[]");

static const struct layout *find_layout(unsigned abi, const char *name)
{
	for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
		if (abi >= layout->first_abi && abi <= layout->last_abi && same(layout->name, name))
			return layout;
	return NULL;
}

bool abi_check_map(unsigned abi, const char *name, int map)
{
	const struct layout *layout = find_layout(abi, name);
	struct bpf_map_info info = {0};
	__u32 size = sizeof(info);

	if (!layout)
		return fail(
			"the map %s is of ABI %u, and this release reads up to %d; install the release that loaded it",
			name, abi, KRSI_ABI);
	if (bpf_obj_get_info_by_fd(map, &info, &size) < 0)
		return fail("can't ask about the map %s: %m", name);
	return (info.key_size == layout->key_size && info.value_size == layout->value_size) ||
	       fail("the map %s has keys of %u bytes and values of %u, but ABI %u has %zu and %zu", name, info.key_size,
		    info.value_size, abi, layout->key_size, layout->value_size);
}

size_t abi_value_size(unsigned abi, const char *name)
{
	const struct layout *layout = find_layout(abi, name);

	return layout ? layout->value_size : 0;
}
