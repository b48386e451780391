/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel has counted and folded for a binding, under any ABI. It needs no lock. Results are in the pool. */
#pragma once

#include "enforce/pinned.h"

struct folded_event {
	uint64_t key;
	struct krsi_event event;
};

typedef LIST(struct folded_event) folded_events;

/* Oldest first. Counts that are read afterwards are never behind these. */
bool evidence_events(const struct pinned *pinned, uint32_t slot, folded_events *events);
/* The generation in force; 0 if the binding has no policy. */
uint32_t evidence_generation(const struct pinned *pinned, uint32_t slot);
/* One count for each rule, or NULL if the kernel no longer has that generation. */
const uint64_t *evidence_counts(const struct pinned *pinned, uint32_t slot, uint32_t generation, size_t rule_count);

/* How many events are in the binding's second map. */
int64_t evidence_waiting_details(const struct pinned *pinned, uint32_t slot);

typedef bool details_keeper(const uint64_t *keys, const struct krsi_event *events, size_t count, void *context);

/* Hands those over some at a time, and removes each lot once it has been kept. Only one caller may at a time. */
bool evidence_take_details(const struct pinned *pinned, uint32_t slot, details_keeper *keep, void *context);
