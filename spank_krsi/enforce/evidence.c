/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/evidence.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

#include "enforce/binding.h"
#include "util/files.h"

#define BATCH_SIZE 128

static int compare_times(const void *first, const void *second)
{
	uint64_t a = ((const struct folded_event *)first)->event.boot_time,
		 b = ((const struct folded_event *)second)->event.boot_time;

	return (a > b) - (a < b);
}

static bool is_filled_in(const struct krsi_event *event)
{
	return event->boot_time && event->count && event->generation && event->op < KRSI_OP_COUNT;
}

bool evidence_events(const struct pinned *pinned, uint32_t slot, folded_events *events)
{
	CLOSED int map = pinned_inner_map(pinned, "events", slot);
	struct folded_event folded = {.event.generation = 1}; /* FIRST_ABI's events end before it */
	map_keys keys = keys_of(map);

	*events = (folded_events){0};
	FOR_EACH(key, keys) {
		folded.key = key->number;
		if (bpf_map_lookup_elem(map, key, &folded.event) == 0 && is_filled_in(&folded.event))
			APPEND(*events, folded);
	}
	if (events->count)
		qsort(events->items, events->count, sizeof(folded), compare_times);
	return map >= 0;
}

int64_t evidence_waiting_details(const struct pinned *pinned, uint32_t slot)
{
	const struct krsi_binding *binding = pinned_binding(pinned, slot);

	return binding ? __atomic_load_n(&binding->waiting_details, __ATOMIC_RELAXED) : 0;
}

bool evidence_take_details(const struct pinned *pinned, uint32_t slot, details_keeper *keep, void *context)
{
	SCOPED_POOL;
	CLOSED int map = pinned_inner_map(pinned, "events", KRSI_DETAILS_INDEX(slot));
	struct krsi_event *events = allocate(BATCH_SIZE * sizeof(*events));
	uint32_t cursor, *from = NULL;
	uint64_t keys[BATCH_SIZE];

	for (bool has_more = map >= 0; has_more; from = &cursor) {
		__u32 count = BATCH_SIZE, ready = 0;

		has_more = bpf_map_lookup_batch(map, from, &cursor, keys, events, &count, NULL) == 0;
		if (!has_more && errno != ENOENT)
			return fail("can't read the job's events: %m");
		for (__u32 i = 0; i < count; i++) {
			if (!is_filled_in(&events[i]))
				continue;
			if (ready < i)
				keys[ready] = keys[i], events[ready] = events[i];
			ready++;
		}
		if (!ready)
			continue;
		if (!keep(keys, events, ready, context))
			return false;
		bpf_map_delete_batch(map, keys, &ready, NULL);
		__atomic_fetch_sub(&pinned_binding(pinned, slot)->waiting_details, ready, __ATOMIC_RELAXED);
	}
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
