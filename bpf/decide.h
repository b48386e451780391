/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The decision, shared by the kernel programs and `krsi explain`. Each function does one bounded
 * step, so that the kernel can drive it with bpf_loop() and user space with a plain loop.
 *
 * The includer defines krsi_table and krsi_cell(), which returns NULL past the table's end.
 */
#pragma once

#include <stdbool.h>

#include "tables.h"

#define KRSI_ANY_PORT 0x10000 /* unknown: satisfies the ports of deny and audit rules */

struct krsi_query {
	__u64 masks[KRSI_MASKS];
	__u32 actor_set; /* the clauses that its program, or the address that it calls from, satisfies; 0 for all */
	__u32 port;
	__u32 position; /* the next clause to consider */
};

KRSI_INLINE __u64 krsi_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

/* The two halves of the result choose a key's two possible cells. */
KRSI_INLINE __u64 krsi_hash(__u64 seed, const struct krsi_key *key)
{
	__u64 hash = krsi_mix(krsi_mix(seed, key->parent | (__u64)key->length << 32), key->words[0]);

	if (key->words[1] | key->words[2] | key->words[3])
		hash = krsi_mix(krsi_mix(krsi_mix(hash, key->words[1]), key->words[2]), key->words[3]);
	return krsi_mix(hash, seed);
}

/* Most names that no rule has are told by this, without a look-up. */
KRSI_INLINE __u32 krsi_name_bit(const struct krsi_key *chunk)
{
	return 1U << ((chunk->words[0] + chunk->length) & 31);
}

KRSI_INLINE bool krsi_same_key(const struct krsi_key *a, const struct krsi_key *b)
{
	return a->words[0] == b->words[0] && a->parent == b->parent && a->length == b->length &&
	       !((a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]) | (a->words[3] ^ b->words[3]));
}

/* Returns NULL if the dictionary has no such key. Otherwise `index` is that of its cell. */
KRSI_INLINE const struct krsi_match *krsi_locate(krsi_table table, const struct krsi_policy *policy,
						 const struct krsi_key *key, __u32 *index)
{
	__u64 hash = krsi_hash(policy->seed, key);
	const union krsi_cell *cell = krsi_cell(table, *index = policy->dictionary + (hash & policy->dictionary_mask));

	if (!cell || !krsi_same_key(&cell->entry.key, key)) {
		/* A key is put in its second cell only if its first is taken. */
		if (!cell || !cell->entry.key.parent)
			return 0;
		cell = krsi_cell(table, *index = policy->dictionary + ((hash >> 32) & policy->dictionary_mask));
		if (!cell || !krsi_same_key(&cell->entry.key, key))
			return 0;
	}
	return &cell->entry.match;
}

KRSI_INLINE const struct krsi_match *krsi_find(krsi_table table, const struct krsi_policy *policy,
					       const struct krsi_key *key)
{
	__u32 index;

	return krsi_locate(table, policy, key, &index);
}

KRSI_INLINE const struct krsi_match *krsi_find_name(krsi_table table, const struct krsi_policy *policy,
						    const struct krsi_match *parent, const struct krsi_key *chunk)
{
	return parent->names & krsi_name_bit(chunk) ? krsi_find(table, policy, chunk) : 0;
}

/* The path goes on where no rule's path does: it stays in the last tree that it entered. */
KRSI_INLINE void krsi_leave_dictionary(struct krsi_match *match)
{
	match->node = 0;
	match->is_fixed = 0;
}

/*
 * A snapshot shows a tree again, under a few more names: .snap/NAME (CephFS), .snapshot/NAME (NetApp, Isilon),
 * .snapshots/NAME (GPFS), .snapshots/NAME/snapshot (snapper) or .zfs/snapshot/NAME.
 */
enum krsi_snapshot_state {
	KRSI_NO_SNAPSHOT,
	KRSI_PAST_SNAPSHOT,
	KRSI_AT_LAST_NAME,
	KRSI_AT_TWO_NAMES,
	KRSI_AT_SNAPPER_FOLDER,
	KRSI_AT_SNAPPER_NUMBER,
};

#define KRSI_IS_NAME(chunk, text) \
	((chunk)->length == sizeof(text) - 1 && (chunk)->words[0] == *(const __u64 *)(const char[16]){text} && \
	 (chunk)->words[1] == ((const __u64 *)(const char[16]){text})[1])

/* The state after a folder of snapshots, from the first chunk of its name; or KRSI_NO_SNAPSHOT. */
KRSI_INLINE enum krsi_snapshot_state krsi_snapshot_folder(const struct krsi_key *chunk)
{
	if (*(const char *)chunk->words != '.')
		return KRSI_NO_SNAPSHOT;
	if (KRSI_IS_NAME(chunk, ".snap") || KRSI_IS_NAME(chunk, ".snapshot"))
		return KRSI_AT_LAST_NAME;
	if (KRSI_IS_NAME(chunk, ".snapshots"))
		return KRSI_AT_SNAPPER_NUMBER;
	return KRSI_IS_NAME(chunk, ".zfs") ? KRSI_AT_TWO_NAMES : KRSI_NO_SNAPSHOT;
}

/* Takes each name of a path in turn, by its first chunk. Returns true for those that the original's path lacks. */
KRSI_INLINE bool krsi_is_snapshots_own(__u16 *state, const struct krsi_key *chunk)
{
	enum krsi_snapshot_state entered;

	switch (*state) {
	case KRSI_AT_LAST_NAME:
	case KRSI_AT_TWO_NAMES:
	case KRSI_AT_SNAPPER_NUMBER:
		--*state;
		return true;
	case KRSI_AT_SNAPPER_FOLDER:
		*state = KRSI_PAST_SNAPSHOT;
		if (KRSI_IS_NAME(chunk, "snapshot"))
			return true;
	}
	entered = krsi_snapshot_folder(chunk);
	if (entered)
		*state = entered;
	return entered;
}

/* A path being matched, from the root down. */
struct krsi_path {
	struct krsi_match match;
	__u16 snapshot;	       /* enum krsi_snapshot_state */
	__u16 skips_snapshots; /* it is matched as the original's path */
};

enum krsi_wanted { KRSI_NEXT_CHUNK, KRSI_NEXT_NAME, KRSI_NOTHING_MORE };

/* Follows one chunk of a name. Every path is matched this way: a file's, a program's or an abstract socket's. */
KRSI_INLINE enum krsi_wanted krsi_follow(krsi_table table, const struct krsi_policy *policy, struct krsi_path *path,
					 struct krsi_key *chunk, bool begins_name)
{
	const struct krsi_match *found;

	chunk->parent = path->match.node;
	if (chunk->parent) {
		if (begins_name && path->skips_snapshots && krsi_is_snapshots_own(&path->snapshot, chunk))
			return KRSI_NEXT_NAME;
		if ((found = krsi_find_name(table, policy, &path->match, chunk))) {
			path->match = *found;
			return KRSI_NEXT_CHUNK;
		}
	}
	krsi_leave_dictionary(&path->match);
	return KRSI_NOTHING_MORE;
}

/* Anyone can give a folder such a name, so the original's rules can deny or audit, and never allow. */
KRSI_INLINE void krsi_add_original(const struct krsi_policy *policy, struct krsi_match *match,
				   const struct krsi_match *original)
{
	match->is_fixed |= original->is_fixed | (original->enforced_set != match->enforced_set);
	if (original->set != match->set) {
		match->original_set = original->set;
		match->watched |= policy->roots[KRSI_ROOT_UNKNOWN].watched;
	}
}

/*
 * For a change that could stand for any path beneath: adds the rules that deny writing to one. The compiler keeps
 * them under an entry with no name.
 */
KRSI_INLINE void krsi_add_beneath(krsi_table table, const struct krsi_policy *policy, struct krsi_match *match)
{
	struct krsi_key nameless = {.parent = match->node};
	const struct krsi_match *beneath;

	if (match->node && (beneath = krsi_find(table, policy, &nameless))) {
		match->set = beneath->set;
		match->watched |= beneath->watched;
	}
}

KRSI_INLINE void krsi_prefix_key(struct krsi_key *key, const struct krsi_address *address, __u32 length, __u32 parent)
{
	*key = (struct krsi_key){.parent = parent, .length = length};
	key->words[0] = krsi_top_bits(address->high, length);
	if (length > 64)
		key->words[1] = krsi_top_bits(address->low, length - 64);
}

KRSI_INLINE __u32 krsi_family_of(enum krsi_root root)
{
	return (root - KRSI_ROOT_IPV4) & (KRSI_ADDRESS_ROOTS - 1);
}

/* Tries the index-th longest prefix from the family's root in `match`. Returns true when it is found. */
KRSI_INLINE bool krsi_try_prefix(krsi_table table, const struct krsi_policy *policy, __u64 family, __u32 index,
				 const struct krsi_address *address, struct krsi_match *match)
{
	const struct krsi_match *found;
	struct krsi_key key;

	krsi_prefix_key(&key, address, policy->prefixes[family].lengths[index & 127], match->node);
	if ((found = krsi_find(table, policy, &key)))
		*match = *found;
	return found;
}

/* For where no socket can be asked whose it is. */
KRSI_INLINE __u64 krsi_peer_at(const struct krsi_match *address, enum krsi_host kind)
{
	return (address->host & (kind | KRSI_OWN_HOST)) == kind ? KRSI_OWN_JOB : KRSI_BIT(KRSI_PEER_OUTSIDE);
}

/* False means that every profile allows, with nothing to record, whatever the other selectors say. */
KRSI_INLINE bool krsi_is_watched(const struct krsi_match *match, __u32 op, __u32 port)
{
	if (!((match->watched >> op) & 1))
		return false;
	return op != KRSI_OP_CONNECT || port == KRSI_ANY_PORT ||
	       (port >= match->first_port && port <= match->last_port);
}

/* Whether a link or rename would change which rules match the file, or anything beneath it. */
KRSI_INLINE bool krsi_changes_rules(const struct krsi_match *from, const struct krsi_match *to)
{
	return from->enforced_set != to->enforced_set || from->is_fixed || to->is_fixed;
}

KRSI_INLINE __u64 krsi_set_word(krsi_table table, __u32 set, __u32 word)
{
	const union krsi_cell *cell = krsi_cell(table, set + word / KRSI_CELL_WORDS);

	return cell ? cell->words[word & (KRSI_CELL_WORDS - 1)] : 0;
}

/* BPF has no instruction for this, and branches would multiply the verifier's work. */
KRSI_INLINE __u32 krsi_lowest_bit(__u64 bits)
{
	__u64 below = (bits - 1) & ~bits;

	below -= (below >> 1) & 0x5555555555555555ULL;
	below = (below & 0x3333333333333333ULL) + ((below >> 2) & 0x3333333333333333ULL);
	return (((below + (below >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL) >> 56;
}

KRSI_INLINE bool krsi_clause_matches(const struct krsi_clause *clause, const struct krsi_query *query)
{
	if (!(clause->masks[0] & query->masks[0]) || !(clause->masks[1] & query->masks[1]))
		return false;
	if (query->port == KRSI_ANY_PORT)
		return clause->verdict != KRSI_ALLOW || !clause->first_port;
	return query->port >= clause->first_port && query->port <= clause->last_port;
}

/*
 * Considers the next candidate, and returns it if it matches. Call this until the position reaches
 * `end`, the end of the operation's clauses. An audit lets the search go on; an allow or a would-deny
 * ends its profile; a deny ends them all.
 */
KRSI_INLINE const struct krsi_clause *krsi_advance(krsi_table table, const struct krsi_policy *policy,
						   const struct krsi_match *target, struct krsi_query *query, __u32 end)
{
	__u32 position = query->position;
	__u64 candidates = krsi_set_word(table, target->set, position / 64);
	const union krsi_cell *cell;

	if (target->original_set)
		candidates |= krsi_set_word(table, target->original_set, position / 64) &
			      krsi_set_word(table, policy->roots[KRSI_ROOT_UNKNOWN].set, position / 64);
	if (query->actor_set)
		candidates &= krsi_set_word(table, query->actor_set, position / 64);
	candidates >>= position % 64;
	if (!candidates) {
		query->position = (position | 63) + 1;
		return 0;
	}

	position += krsi_lowest_bit(candidates);
	query->position = position + 1;
	cell = krsi_cell(table, policy->clauses + position);
	if (position >= end || !cell || !krsi_clause_matches(&cell->clause, query))
		return 0;
	query->position = cell->clause.verdict == KRSI_DENY ? end : cell->clause.resume;
	return &cell->clause;
}
