/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/dictionary.h"

#include <search.h>
#include <stdlib.h>

#define MAX_EVICTIONS 500
#define SEEDS_FOR_EACH_SIZE 8
#define MAX_SEEDS 31

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct krsi_key));
}

static struct name_node *new_node(struct dictionary *dictionary, struct name_node *parent)
{
	struct name_node *node = allocate(sizeof(*node));

	APPEND(dictionary->nodes, node);
	node->id = (uint32_t)dictionary->nodes.count;
	node->parent = parent;
	return node;
}

void dictionary_begin(struct dictionary *dictionary)
{
	*dictionary = (struct dictionary){0};
	for (int root = 0; root < KRSI_ROOT_COUNT; root++)
		new_node(dictionary, NULL);
}

static struct name_node *find_node(const struct dictionary *dictionary, const struct krsi_key *key)
{
	struct name_node **found = tfind(key, &dictionary->by_key, compare_keys);

	return found ? *found : NULL;
}

static struct name_node *add_node(struct dictionary *dictionary, struct name_node *parent, struct krsi_key key)
{
	struct name_node *node;

	key.parent = parent->id;
	if ((node = find_node(dictionary, &key)))
		return node;
	node = new_node(dictionary, parent);
	node->key = key;
	parent->has_entries = true;
	if (!tsearch(node, &dictionary->by_key, compare_keys))
		abort();
	return node;
}

struct name_node *dictionary_name(struct dictionary *dictionary, struct name_node *parent, const char *name,
				  size_t length)
{
	for (size_t at = 0; at < length; at += KRSI_CHUNK) {
		struct krsi_key chunk = name_chunk(name + at, length - at);

		parent->names |= krsi_name_bit(&chunk);
		parent = add_node(dictionary, parent, chunk);
	}
	return parent;
}

struct name_node *dictionary_path(struct dictionary *dictionary, enum krsi_root root, const char *path)
{
	struct name_node *node = dictionary->nodes.items[root];

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		node = dictionary_name(dictionary, node, path, length);
	}
	return node;
}

struct name_node *dictionary_beneath(struct dictionary *dictionary, struct name_node *parent)
{
	return add_node(dictionary, parent, (struct krsi_key){0});
}

struct name_node *dictionary_network(struct dictionary *dictionary, enum krsi_root ipv4_root,
				     const struct network *network)
{
	struct name_node *root = dictionary->nodes.items[ipv4_root + (network->version == 6)];
	struct krsi_key key;

	krsi_prefix_key(&key, &(struct krsi_address){network->high, network->low}, network->length, 0);
	return network->length ? add_node(dictionary, root, key) : root;
}

static bool is_prefix(const struct name_node *node)
{
	return node->key.parent > KRSI_ROOT_IPV4 && node->key.parent <= KRSI_ROOT_IPV4 + KRSI_ADDRESS_ROOTS;
}

static int compare_ancestry(const void *first, const void *second)
{
	const struct name_node *a = *(struct name_node *const *)first, *b = *(struct name_node *const *)second;
	uint32_t a_length = is_prefix(a) ? a->key.length : 0, b_length = is_prefix(b) ? b->key.length : 0;

	return a_length != b_length ? (a_length > b_length) - (a_length < b_length) : (a->id > b->id) - (a->id < b->id);
}

static void keep_node(void *node)
{
	(void)node;
}

void dictionary_close(struct dictionary *dictionary, struct krsi_policy *policy)
{
	qsort(dictionary->nodes.items, dictionary->nodes.count, sizeof(struct name_node *), compare_ancestry);
	FOR_EACH(item, dictionary->nodes) {
		struct name_node *node = *item, *wider = NULL;
		__typeof__(policy->prefixes[0]) *prefixes = &policy->prefixes[krsi_family_of(node->key.parent - 1)];

		if (!is_prefix(node))
			continue;
		if (!prefixes->count || prefixes->lengths[0] != node->key.length) {
			memmove(prefixes->lengths + 1, prefixes->lengths, prefixes->count++);
			prefixes->lengths[0] = (__u8)node->key.length;
		}
		for (int i = 1; i < prefixes->count && !wider; i++) {
			struct krsi_key key;

			krsi_prefix_key(&key, &(struct krsi_address){node->key.words[0], node->key.words[1]},
					prefixes->lengths[i], node->key.parent);
			wider = find_node(dictionary, &key);
		}
		node->parent = wider ? wider : node->parent;
	}
	tdestroy(dictionary->by_key, keep_node);
	dictionary->by_key = NULL;
}

static bool cuckoo_insert(const struct name_node **cells, const struct krsi_policy *policy,
			  const struct name_node *node)
{
	size_t at = SIZE_MAX;

	for (int evictions = 0; node && evictions < MAX_EVICTIONS; evictions++) {
		uint64_t hash = krsi_hash(policy->seed, &node->key);
		size_t first = hash & policy->dictionary_mask, second = (hash >> 32) & policy->dictionary_mask;
		const struct name_node *evicted;

		at = at == first || (cells[first] && !cells[second]) ? second : first;
		evicted = cells[at];
		cells[at] = node;
		node = evicted;
	}
	return !node;
}

static const struct name_node **arrange(const struct dictionary *dictionary, const struct krsi_policy *policy)
{
	const struct name_node **cells = allocate(((size_t)policy->dictionary_mask + 1) * sizeof(struct name_node *));

	FOR_EACH(node, dictionary->nodes)
		if ((*node)->parent && !cuckoo_insert(cells, policy, *node))
			return NULL;
	return cells;
}

bool dictionary_write(const struct dictionary *dictionary, struct table *table)
{
	struct krsi_policy *policy = &table->policy;
	const struct name_node **cells = NULL;

	/* Cuckoo hashing nearly always succeeds below half full. */
	while (policy->dictionary_mask < dictionary->nodes.count * 9 / 4)
		policy->dictionary_mask = policy->dictionary_mask * 2 + 1;
	for (uint64_t attempt = 1; !cells; attempt++) {
		if (attempt > MAX_SEEDS)
			return fail("can't arrange the policy's paths and addresses; report this, with the profile");
		if (attempt % SEEDS_FOR_EACH_SIZE == 0)
			policy->dictionary_mask = policy->dictionary_mask * 2 + 1;
		policy->seed = krsi_mix(0, attempt);
		cells = arrange(dictionary, policy);
	}
	policy->dictionary = (__u32)table->cells.count;
	for (size_t i = 0; i <= policy->dictionary_mask; i++) {
		union krsi_cell cell = {0};

		if (cells[i])
			cell.entry = (struct krsi_entry){cells[i]->key, cells[i]->match};
		APPEND(table->cells, cell);
	}
	return true;
}
