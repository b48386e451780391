#include "policy/dictionary.h"

#include <search.h>
#include <stdlib.h>

#define MAX_EVICTIONS 500
#define SEEDS_FOR_EACH_SIZE 8
#define MAX_SEEDS 31

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct krsi_key));
}

static struct word *new_word(struct dictionary *dictionary, struct word *parent)
{
	struct word *word = allocate(sizeof(*word));

	APPEND(dictionary->words, word);
	word->id = (uint32_t)dictionary->words.count;
	word->parent = parent;
	return word;
}

void dictionary_begin(struct dictionary *dictionary)
{
	*dictionary = (struct dictionary){0};
	for (int root = 0; root < KRSI_ROOT_COUNT; root++)
		new_word(dictionary, NULL);
}

static struct word *find_word(const struct dictionary *dictionary, const struct krsi_key *key)
{
	struct word **found = tfind(key, &dictionary->by_key, compare_keys);

	return found ? *found : NULL;
}

static struct word *add_word(struct dictionary *dictionary, struct word *parent, struct krsi_key key)
{
	struct word *word;

	key.parent = parent->id;
	if ((word = find_word(dictionary, &key)))
		return word;
	word = new_word(dictionary, parent);
	word->key = key;
	parent->has_entries = true;
	if (!tsearch(word, &dictionary->by_key, compare_keys))
		abort();
	return word;
}

struct word *dictionary_name(struct dictionary *dictionary, struct word *parent, const char *name, size_t length)
{
	for (size_t at = 0; at < length; at += KRSI_CHUNK)
		parent = add_word(dictionary, parent, name_chunk(name + at, length - at));
	return parent;
}

struct word *dictionary_path(struct dictionary *dictionary, enum krsi_root root, const char *path)
{
	struct word *word = dictionary->words.items[root];

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		word = dictionary_name(dictionary, word, path, length);
	}
	return word;
}

struct word *dictionary_network(struct dictionary *dictionary, const struct network *network)
{
	struct word *root = dictionary->words.items[network->version == 4 ? KRSI_ROOT_IPV4 : KRSI_ROOT_IPV6];
	struct krsi_key key;

	krsi_prefix_key(&key, &(struct krsi_address){network->high, network->low}, network->length, 0);
	return network->length ? add_word(dictionary, root, key) : root;
}

static bool is_prefix(const struct word *word)
{
	return word->key.parent == KRSI_ROOT_IPV4 + 1 || word->key.parent == KRSI_ROOT_IPV6 + 1;
}

static int compare_ancestry(const void *first, const void *second)
{
	const struct word *a = *(struct word *const *)first, *b = *(struct word *const *)second;
	uint32_t a_length = is_prefix(a) ? a->key.length : 0, b_length = is_prefix(b) ? b->key.length : 0;

	return a_length != b_length ? (a_length > b_length) - (a_length < b_length) : (a->id > b->id) - (a->id < b->id);
}

static void keep_word(void *word)
{
	(void)word;
}

void dictionary_close(struct dictionary *dictionary, struct krsi_policy *policy)
{
	qsort(dictionary->words.items, dictionary->words.count, sizeof(struct word *), compare_ancestry);
	FOR_EACH(item, dictionary->words) {
		struct word *word = *item, *wider = NULL;
		__typeof__(policy->prefixes[0]) *prefixes = &policy->prefixes[word->key.parent == KRSI_ROOT_IPV6 + 1];

		if (!is_prefix(word))
			continue;
		if (!prefixes->count || prefixes->lengths[0] != word->key.length) {
			memmove(prefixes->lengths + 1, prefixes->lengths, prefixes->count++);
			prefixes->lengths[0] = (__u8)word->key.length;
		}
		for (int i = 1; i < prefixes->count && !wider; i++) {
			struct krsi_key key;

			krsi_prefix_key(&key, &(struct krsi_address){word->key.words[0], word->key.words[1]},
					prefixes->lengths[i], word->key.parent);
			wider = find_word(dictionary, &key);
		}
		word->parent = wider ? wider : word->parent;
	}
	tdestroy(dictionary->by_key, keep_word);
	dictionary->by_key = NULL;
}

static bool settle(const struct word **cells, const struct krsi_policy *policy, const struct word *word)
{
	size_t at = SIZE_MAX;

	for (int evictions = 0; word && evictions < MAX_EVICTIONS; evictions++) {
		uint64_t hash = krsi_hash(policy->seed, &word->key);
		size_t first = hash & policy->dictionary_mask, second = (hash >> 32) & policy->dictionary_mask;
		const struct word *evicted;

		at = at == first || (cells[first] && !cells[second]) ? second : first;
		evicted = cells[at];
		cells[at] = word;
		word = evicted;
	}
	return !word;
}

static const struct word **arrange(const struct dictionary *dictionary, const struct krsi_policy *policy)
{
	const struct word **cells = allocate(((size_t)policy->dictionary_mask + 1) * sizeof(struct word *));

	FOR_EACH(word, dictionary->words)
		if ((*word)->parent && !settle(cells, policy, *word))
			return NULL;
	return cells;
}

bool dictionary_write(const struct dictionary *dictionary, struct table *table)
{
	struct krsi_policy *policy = &table->policy;
	const struct word **cells = NULL;

	/* Cuckoo hashing nearly always succeeds below half full. */
	while (policy->dictionary_mask < dictionary->words.count * 9 / 4)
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
			cell.entry = (struct krsi_entry){cells[i]->key, cells[i]->place};
		APPEND(table->cells, cell);
	}
	return true;
}
