/* The names and address prefixes that rules mention, as a tree, and then as a table's dictionary. */
#pragma once

#include "policy/endpoint.h"
#include "policy/table.h"

struct word {
	struct krsi_key key; /* first, for the search tree */
	uint32_t id;
	struct word *parent; /* whose clauses it inherits; NULL in a root */
	bool has_entries;
	LIST(uint32_t) clauses;
	struct krsi_place place;
};

struct dictionary {
	LIST(struct word *) words; /* the roots first, by enum krsi_root */
	void *by_key;
};

void dictionary_begin(struct dictionary *dictionary);
/* Each returns the word for its value, which it adds if need be. */
struct word *dictionary_path(struct dictionary *dictionary, enum krsi_root root, const char *path);
struct word *dictionary_name(struct dictionary *dictionary, struct word *parent, const char *name, size_t length);
struct word *dictionary_network(struct dictionary *dictionary, const struct network *network);

/* Ends the adding. Gives each prefix its parent, and puts every parent before its children. */
void dictionary_close(struct dictionary *dictionary, struct krsi_policy *policy);
/* Appends the hash table, once every word has its place. */
bool dictionary_write(const struct dictionary *dictionary, struct table *table);
