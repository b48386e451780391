/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A check reads the binding's filter, then its generation, and then that generation's maps. So the filter covers
 * both policies for as long as any check could meet either, and one store to `generation` replaces the policy.
 */
#include "enforce/generation.h"

#include <bpf/bpf.h>

#include "util/files.h"

/* The kernel reads these words as we write them. */
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

static void set_filter(struct krsi_filter *filter, const struct krsi_filter *one, const struct krsi_filter *other)
{
	STORE(filter->target_ops, one->target_ops | other->target_ops);
	STORE(filter->program_ops, one->program_ops | other->program_ops);
	for (int op = 0; op < KRSI_OP_COUNT; op++)
		STORE(filter->watched[op], one->watched[op] | other->watched[op]);
	STORE(filter->needs, one->needs | other->needs);
}

static void set_known_hosts(struct krsi_binding *binding, __u64 entry)
{
	for (size_t i = 0; i < COUNT_OF(binding->known_hosts); i++)
		STORE(binding->known_hosts[i], entry);
}

static uint64_t manifests_of(const struct krsi_policy *policy)
{
	uint64_t slots = 0;

	for (uint32_t i = 0; i < policy->manifest_count; i++)
		slots |= KRSI_BIT(policy->manifests[i]);
	return slots;
}

static bool put_events(const struct pinned *pinned, uint32_t index, uint32_t capacity)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	CLOSED int map = bpf_map_create(BPF_MAP_TYPE_HASH, "krsi_events", sizeof(uint64_t), sizeof(struct krsi_event),
					capacity, &options);

	return pinned_put_map(pinned, "events", index, map);
}

static bool put_details(const struct pinned *pinned, uint32_t slot)
{
	CLOSED int earlier = pinned_inner_map(pinned, "events", KRSI_DETAILS_INDEX(slot));

	return earlier >= 0 || put_events(pinned, KRSI_DETAILS_INDEX(slot), KRSI_MAX_DETAILS);
}

static bool put_counters(const struct pinned *pinned, uint32_t slot, uint32_t generation, size_t rule_count)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP);
	CLOSED int map =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, "krsi_counters", sizeof(uint32_t), sizeof(struct krsi_counters),
			       (__u32)(rule_count / KRSI_PAGE_COUNTERS + 1), &options);

	if (map >= 0 && bpf_map_update_elem(map, &(__u32){0}, &(struct krsi_counters){{generation}}, BPF_ANY) < 0)
		return fail("the kernel refused a map of counters: %m");
	return pinned_put_map(pinned, "counters", KRSI_POLICY_INDEX(slot, generation), map);
}

static bool put_policy(const struct pinned *pinned, uint32_t slot, uint32_t generation, const struct table *table)
{
	union krsi_page *pages = (union krsi_page *)table->cells.items;

	pages->policy = table->policy;
	pages->policy.generation = generation;
	return pinned_put_array(pinned, "policies", KRSI_POLICY_INDEX(slot, generation), pages, sizeof(*pages),
				table->cells.count / KRSI_PAGE_CELLS);
}

bool generation_begin(const struct pinned *pinned, uint32_t slot, const struct table *table)
{
	struct krsi_binding *binding = pinned_binding(pinned, slot);
	uint32_t generation = binding->generation + 1;

	binding->manifests |= manifests_of(&table->policy);
	set_filter(&binding->filter, &binding->filter, &table->policy.filter);
	if (table->policy.filter.needs & KRSI_NEEDS_VOUCHING)
		pinned->node->vouching[slot / 64] |= KRSI_BIT(slot % 64);
	if (generation > 1)
		set_known_hosts(binding, KRSI_NO_HOST);
	else if (!put_events(pinned, slot, KRSI_MAX_EVENTS + KRSI_MAX_USER_EVENTS + 2 * KRSI_MAX_ALERT_EVENTS))
		return false;
	if ((table->policy.filter.needs & KRSI_NEEDS_DETAIL) && !put_details(pinned, slot))
		return false;
	/* These also wait out every check that saw the narrower filter. */
	if (!put_counters(pinned, slot, generation, table->rule_count) || !put_policy(pinned, slot, generation, table))
		return false;
	STORE(binding->generation, generation);
	return true;
}

bool generation_has_previous(const struct pinned *pinned, uint32_t slot)
{
	uint32_t generation = pinned_binding(pinned, slot)->generation;
	CLOSED int map =
		generation > 1 ? pinned_inner_map(pinned, "counters", KRSI_POLICY_INDEX(slot, generation - 1)) : -1;

	return map >= 0;
}

bool generation_settle(const struct pinned *pinned, uint32_t slot)
{
	struct krsi_binding *binding = pinned_binding(pinned, slot);
	uint32_t index = KRSI_POLICY_INDEX(slot, binding->generation);
	CLOSED int map = pinned_inner_map(pinned, "policies", index);
	union krsi_page header;

	if (map < 0)
		return false;
	if (bpf_map_lookup_elem(map, &(__u32){0}, &header) < 0)
		return fail("can't read the job's policy: %m");
	/* Putting the same map again only waits. membarrier() would too, but not on a kernel with nohz_full. */
	if (!pinned_put_map(pinned, "policies", index, map))
		return false;
	set_filter(&binding->filter, &header.policy.filter, &header.policy.filter);
	set_known_hosts(binding, 0);
	binding->manifests = manifests_of(&header.policy);
	return true;
}

void generation_drop(const struct pinned *pinned, uint32_t slot)
{
	uint32_t index = KRSI_POLICY_INDEX(slot, pinned_binding(pinned, slot)->generation - 1);

	pinned_delete_map(pinned, "policies", index);
	pinned_delete_map(pinned, "counters", index);
}
