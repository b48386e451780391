/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A build is one compilation of the kernel programs, known by its hash. Its links and maps are pinned under a
 * directory of their own. Links can't swap programs, so after an upgrade the old build stays until its last job
 * ends. Reading needs no lock.
 */
#pragma once

#include "enforce/abi.h"
#include "util/text.h"

#define PIN_ROOT "/sys/fs/bpf/krsi"
#define LINK_PREFIX "krsi_" /* of a link's pin, and of no map's */

/* A build's `node` and `bindings`, in our memory. */
struct pinned {
	const char *build_id;
	unsigned abi;
	struct krsi_node *node; /* NULL if it is not open. FIRST_ABI's ends early */
	char *bindings;
	size_t binding_size;
};

extern const char this_build_id[];

strings pinned_build_ids(void);
const char *pin_path(const char *build_id, const char *name);

/* Fails with ERROR_NOT_LOADED if nothing could be bound to it, and otherwise on a layout that we don't know. */
bool pinned_open(struct pinned *pinned, const char *build_id);
/* Harmless after a failure to open, or on all zeros. */
void pinned_close(struct pinned *pinned);
#define PINNED __attribute__((cleanup(pinned_close)))

struct krsi_binding_head *pinned_head(const struct pinned *pinned, uint32_t slot);
/* NULL under FIRST_ABI. */
struct krsi_binding *pinned_binding(const struct pinned *pinned, uint32_t slot);
/* All zeros if it is not open, or doesn't say. */
struct krsi_attachment pinned_attachment(const struct pinned *pinned);

#define FOR_EACH_SLOT(slot, pinned) \
	for (uint32_t slot = 1; (pinned)->node && slot <= KRSI_MAX_BINDINGS; slot++) \
		if (pinned_head(pinned, slot)->id)

/* These return a descriptor for the caller to close, once its sizes have been checked; or -1. */
int pinned_map(const struct pinned *pinned, const char *name);
int pinned_inner_map(const struct pinned *pinned, const char *name, uint32_t index);

/* Changing an array of maps returns only when every run of our programs that began before it has ended. */
bool pinned_put_map(const struct pinned *pinned, const char *name, uint32_t index, int map);
/* Puts an array of these elements that nobody can change. */
bool pinned_put_array(const struct pinned *pinned, const char *name, uint32_t index, const void *elements, size_t size,
		      size_t count);
/* Returns whether the index is empty afterwards. */
bool pinned_delete_map(const struct pinned *pinned, const char *name, uint32_t index);

struct pinned_usage {
	unsigned bindings, programs;
	uint64_t tasks, missed_runs, caller_events, lost_senders;
	uint64_t map_bytes; /* of the maps that all jobs share */
	uint64_t entries[KRSI_SHARED_TABLES], limit_hits[KRSI_SHARED_TABLES];
	unsigned manifests;
};

struct pinned_usage pinned_usage(const struct pinned *pinned);
/* The id of a link's program, or 0. */
uint32_t program_of_link(const char *pin);
