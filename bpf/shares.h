/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps each job within its share of a table of kernel objects. Slot 0 has a share too, for processes in no job. */
#pragma once

#include "maps.h"

#define NO_HOLDER 0xffffffffU
#define OBJECT_KEY(address) (&(struct krsi_object_key){64, {(address), (address) >> 32}})

static __always_inline void count_limit_hit(struct krsi_binding *binding, enum krsi_shared_table which)
{
	struct krsi_node *state = entry_at(&node, 0);

	__sync_fetch_and_add(&binding->shares[which].limit_hits, 1);
	if (state)
		__sync_fetch_and_add(&state->limit_hits[which], 1);
}

static __always_inline __u32 holder_of(void *table, __u64 address)
{
	__u32 *slot = bpf_map_lookup_elem(table, OBJECT_KEY(address));

	return slot ? *slot : NO_HOLDER;
}

static __always_inline void forget_object(void *table, enum krsi_shared_table which, __u64 address)
{
	struct krsi_binding *holder = entry_at(&bindings, holder_of(table, address));

	if (holder && !bpf_map_delete_elem(table, OBJECT_KEY(address)))
		__sync_fetch_and_add(&holder->shares[which].removed, 1);
}

static __always_inline bool note_object(void *table, struct krsi_share *share, __s64 limit, __u64 address, __u32 slot)
{
	if ((__s64)(share->added - share->removed) >= limit ||
	    bpf_map_update_elem(table, OBJECT_KEY(address), &slot, BPF_ANY))
		return false;
	__sync_fetch_and_add(&share->added, 1);
	return true;
}

/*
 * For keys, terminals and message queues. No hook says when one is freed, but its entry is then harmless: the next
 * at its address passes here before anyone can use it. A job past its share is a stranger to its new ones.
 */
__noinline int note_maker(__u64 address, __u32 slot)
{
	struct krsi_binding *binding = slot ? entry_at(&bindings, slot) : 0;

	forget_object(&object_makers, KRSI_OBJECT_MAKERS, address);
	if (binding &&
	    !note_object(&object_makers, &binding->shares[KRSI_OBJECT_MAKERS], KRSI_OBJECT_MAKERS_SHARE, address, slot))
		count_limit_hit(binding, KRSI_OBJECT_MAKERS);
	return 0;
}

__noinline __u32 maker_of(__u64 address)
{
	return holder_of(&object_makers, address);
}
