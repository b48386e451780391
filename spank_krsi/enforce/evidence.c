/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/evidence.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "enforce/binding.h"
#include "util/files.h"

static int compare_times(const void *first, const void *second)
{
	uint64_t a = ((const struct folded_event *)first)->event.boot_time,
		 b = ((const struct folded_event *)second)->event.boot_time;

	return (a > b) - (a < b);
}

bool evidence_events(const struct pinned *pinned, uint32_t slot, folded_events *events)
{
	CLOSED int map = pinned_inner_map(pinned, "events", slot);
	struct folded_event folded = {.event.generation = 1}; /* FIRST_ABI's events end before it */
	map_keys keys = keys_of(map);

	*events = (folded_events){0};
	FOR_EACH(key, keys) {
		folded.key = key->number;
		if (bpf_map_lookup_elem(map, key, &folded.event) == 0 && folded.event.boot_time && folded.event.count &&
		    folded.event.generation && folded.event.op < KRSI_OP_COUNT)
			APPEND(*events, folded);
	}
	if (events->count)
		qsort(events->items, events->count, sizeof(folded), compare_times);
	return map >= 0;
}

uint32_t evidence_generation(const struct pinned *pinned, uint32_t slot)
{
	const struct krsi_binding *binding = pinned_binding(pinned, slot);

	return binding ? __atomic_load_n(&binding->generation, __ATOMIC_ACQUIRE) : 1;
}

static const uint64_t *read_words(const struct pinned *pinned, const char *name, uint32_t index, size_t count)
{
	CLOSED int map = pinned_inner_map(pinned, name, index);
	size_t size = abi_value_size(pinned->abi, format("%s[]", name));
	char *words = allocate(count * sizeof(uint64_t) + size);

	for (uint32_t element = 0; map >= 0 && element * size < count * sizeof(uint64_t); element++)
		if (bpf_map_lookup_elem(map, &element, words + element * size) < 0)
			return fail_null("can't read the job's counts: %m");
	return map < 0 ? NULL : (const uint64_t *)words;
}

const uint64_t *evidence_counts(const struct pinned *pinned, uint32_t slot, uint32_t generation, size_t rule_count)
{
	const uint64_t *words;

	if (pinned->abi == FIRST_ABI)
		return read_words(pinned, "tables", slot, rule_count);
	if (!(words = read_words(pinned, "counters", KRSI_POLICY_INDEX(slot, generation), rule_count + 1)))
		return NULL;
	return *words == generation ? words + 1 : fail_null("the job's counters are gone");
}
