/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names and address prefixes that rules mention, as a tree, and then as a table's dictionary. */
#pragma once

#include "compile/table.h"
#include "policy/endpoint.h"

struct name_node {
	struct krsi_key key; /* first, for the search tree */
	uint32_t id;
	struct name_node *parent; /* whose clauses it inherits; NULL in a root */
	bool has_entries;
	uint32_t names; /* as in its match */
	LIST(uint32_t) clauses;
	unsigned host; /* enum krsi_host */
	struct krsi_match match;
};

struct dictionary {
	LIST(struct name_node *) nodes; /* the roots first, by enum krsi_root */
	void *by_key;
};

/* The caller must call dictionary_close(), since `by_key` is not in a pool. */
void dictionary_begin(struct dictionary *dictionary);
/* Each returns the node for its value, which it adds if need be. */
struct name_node *dictionary_path(struct dictionary *dictionary, enum krsi_root root, const char *path);
struct name_node *dictionary_name(struct dictionary *dictionary, struct name_node *parent, const char *name,
				  size_t length);
/* See krsi_add_beneath(). */
struct name_node *dictionary_beneath(struct dictionary *dictionary, struct name_node *parent);
/* Under `ipv4_root`, or the root after it. */
struct name_node *dictionary_network(struct dictionary *dictionary, enum krsi_root ipv4_root,
				     const struct network *network);

/* Ends the adding. Gives each prefix its parent, and puts every parent before its children. */
void dictionary_close(struct dictionary *dictionary, struct krsi_policy *policy);
/* Appends the hash table, once every node has its match. Fails only if no seed gives every key a cell. */
bool dictionary_write(const struct dictionary *dictionary, struct table *table);
