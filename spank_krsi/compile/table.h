/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A compiled policy in user space, where decide.h reads it just as the kernel does. */
#pragma once

#include "tables.h"
#include "util/pool.h"

struct table {
	struct krsi_policy policy;
	LIST(union krsi_cell) cells; /* whole pages, the first left empty for the header */
	size_t rule_count;
};

typedef const struct table *krsi_table;

static inline const union krsi_cell *krsi_cell(krsi_table table, __u32 index)
{
	return index < table->cells.count ? &table->cells.items[index] : NULL;
}

#include "decide.h"

/* The next chunk of a name with `left` bytes to go. */
static inline struct krsi_key name_chunk(const char *name, size_t left)
{
	struct krsi_key key = {.length = (__u32)left};

	__builtin_memcpy(key.words, name, left < KRSI_CHUNK ? left : KRSI_CHUNK);
	return key;
}

struct policy;

/*
 * It asks nothing of the node. It sorts each rule's endpoints, but keeps no pointer into the policy. Fails if the
 * table would be too large for the kernel, or as dictionary_write() does.
 */
bool compile(const struct policy *policy, struct table *table);
