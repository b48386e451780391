/*
 * Finds the mount by which a namespace holds a file, for hooks that are given none, or one of the job's own.
 * Of several, it is the one whose root is nearest the file: Slurm's private /tmp, and not the disk that has it.
 *
 * It reads the namespace's own tree, so other jobs' mounts cost nothing. Each step from one mount of a file
 * system to the next is cached, under a key that changes whenever the namespace's mounts do.
 */
#pragma once

#include "check.h"

#define MAX_STEPS (1 << 20)
#define MAX_STARTS 8
#define COVERED (1U << 30) /* added to a distance */

/* In place of a mount: before the first, and the question whether there is at most one. */
#define START 0
#define ONLY 1

enum search_stage { SEARCH_START, SEARCH_RECALL, SEARCH_DOWN, SEARCH_UP, SEARCH_MEASURE, SEARCH_DONE };

static __always_inline __u64 cache_key(const struct mount_search *search)
{
	__u64 version =
		krsi_mix(mount_namespace_id(search->namespace), 0) + PEEK(mnt_namespace, search->namespace, event);

	return krsi_mix(krsi_mix(0, version), search->super);
}

static __always_inline struct cached_mount *cache_entry(__u64 question)
{
	return entry_at(&mount_cache, question % MOUNT_CACHE_SIZE);
}

/* Other CPUs may be writing the entry, so it vouches for itself. An expiring mount can outlast its event. */
static __always_inline bool recall(const struct mount_search *search, __u64 key, __u64 after, __u64 *mount)
{
	__u64 question = krsi_mix(key, after);
	volatile struct cached_mount *entry = cache_entry(question);

	if (!entry)
		return false;
	*mount = entry->mount;
	return entry->stamp == krsi_mix(question, *mount) &&
	       (!*mount || PEEK(mount, *mount, mnt_ns) == search->namespace);
}

static __always_inline void remember(__u64 key, __u64 after, __u64 mount)
{
	__u64 question = krsi_mix(key, after);
	struct cached_mount *entry = cache_entry(question);

	if (entry)
		*entry = (struct cached_mount){mount, krsi_mix(question, mount)};
}

/* A mount that another lies directly on top of gives no name that the job could use. */
static __always_inline bool is_covered(__u64 mount, __u64 root)
{
	__u64 newest = PEEK(mount, mount, mnt_mounts.prev);

	return newest != mount + OFFSET(mount, mnt_mounts) &&
	       PEEK(mount, newest - OFFSET(mount, mnt_child), mnt_mountpoint) == root;
}

/* Climbs one dentry towards the candidate's root. */
static __always_inline void measure(struct mount_search *search)
{
	__u64 dentry = search->cursor, root = PEEK(mount, search->candidate, mnt.mnt_root);

	search->cursor = PEEK(dentry, dentry, d_parent);
	search->distance++;
	if (dentry == root) {
		search->distance += is_covered(search->candidate, root) ? COVERED : 0;
		if (search->distance < search->best_distance)
			search->best = search->candidate, search->best_distance = search->distance;
	}
	if (dentry == root || dentry == search->cursor)
		search->stage = SEARCH_RECALL;
}

/* One step through the tree, parents first. Returns the mount that it comes to, or 0. */
static __always_inline __u64 step_through_tree(struct mount_search *search)
{
	__u64 mount = search->cursor, top = PEEK(mnt_namespace, search->namespace, root), head, link;

	if (mount == START)
		return top;
	if (search->stage == SEARCH_DOWN) {
		head = mount + OFFSET(mount, mnt_mounts);
		link = PEEK(list_head, head, next);
	} else if (mount == top) {
		search->stage = SEARCH_DONE;
		return 0;
	} else {
		search->cursor = PEEK(mount, mount, mnt_parent);
		head = search->cursor + OFFSET(mount, mnt_mounts);
		link = PEEK(mount, mount, mnt_child.next);
	}
	/* A mount that is removed under us links to itself. */
	search->stage = !link || link == mount + OFFSET(mount, mnt_child) ? SEARCH_START : SEARCH_UP;
	return link == head || search->stage == SEARCH_START ? 0 : link - OFFSET(mount, mnt_child);
}

static long search_step(__u32 index, struct mount_search **holder)
{
	struct mount_search *search = *holder;
	__u64 next;

	switch (search->stage) {
	case SEARCH_START:
		if (++search->starts > MAX_STARTS)
			return 1;
		search->key = cache_key(search);
		search->candidate = START, search->best = search->count = 0, search->best_distance = ~0U;
		search->stage = SEARCH_RECALL;
		return 0;
	case SEARCH_MEASURE:
		measure(search);
		return 0;
	case SEARCH_RECALL:
		if (recall(search, search->key, search->candidate, &next))
			break;
		search->cursor = search->candidate;
		search->stage = SEARCH_DOWN;
		return 0;
	default:
		next = step_through_tree(search);
		if (next)
			search->cursor = next, search->stage = SEARCH_DOWN;
		if (next ? PEEK(mount, next, mnt.mnt_sb) != search->super : search->stage != SEARCH_DONE)
			return 0;
		remember(search->key, search->candidate, next);
	}

	if (!next) {
		search->stage = search->key == cache_key(search) ? SEARCH_DONE : SEARCH_START;
		return search->stage == SEARCH_DONE;
	}
	search->candidate = next, search->cursor = search->leaf, search->distance = 0;
	search->count = search->count ? 2 : 1;
	search->stage = SEARCH_MEASURE;
	return 0;
}

/*
 * Sets `best` to the namespace's mount for the leaf, or to 0. Returns false if that 0 is no proof that the
 * namespace has no mount of the file system.
 */
static __always_inline bool find_mount(struct mount_search *search, __u64 namespace, __u64 super)
{
	__u64 only;

	search->namespace = namespace, search->super = super;
	if (recall(search, cache_key(search), ONLY, &only)) {
		search->best = only;
		return true;
	}
	search->starts = 0, search->stage = SEARCH_START;
	bpf_loop(MAX_STEPS, search_step, &search, 0);
	if (search->stage != SEARCH_DONE)
		return search->best = 0;
	if (search->count <= 1)
		remember(search->key, ONLY, search->candidate);
	return !search->count;
}
