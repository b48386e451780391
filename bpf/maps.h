/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every map. All jobs on a node share these, and differ only in their entries. */
#pragma once

#include "compat.h"
#include "state.h"

#define MAP(kind, key_type, value_type, count, flags) \
	struct { \
		__uint(type, BPF_MAP_TYPE_##kind); \
		__type(key, key_type); \
		__type(value, value_type); \
		__uint(max_entries, count); \
		__uint(map_flags, flags); \
	}

/* User space makes each inner map, in the size that its job or manifest needs. */
#define MAP_OF_MAPS(count, kind, inner_key, inner_value, flags) \
	struct { \
		__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS); \
		__type(key, __u32); \
		__uint(max_entries, count); \
		__array( \
			values, struct { \
				__uint(type, BPF_MAP_TYPE_##kind); \
				__uint(key_size, sizeof(inner_key)); \
				__uint(value_size, sizeof(inner_value)); \
				__uint(max_entries, 1); \
				__uint(map_flags, flags); \
			}); \
	}

#define MAPPED_ARRAY (BPF_F_INNER_MAP | BPF_F_MMAPABLE)

/* Why a task is confined. Task storage would be simpler, but on 6.1 it can miss an entry that exists. */
struct mark {
	__u64 mount_namespace, namespace_id;
	char step[KRSI_STEP_LENGTH];
	__u32 identity;	   /* see identity.h */
	__u32 borrowed_in; /* see identity.bpf.c */
};

_Static_assert(sizeof(struct mark) == KRSI_MARK_SIZE, "user space tries whether there is room for one");

/* A direct-mapped front for the marks, so that most tasks need no hash look-up. */
struct mark_line {
	__u64 latest; /* the task's address, above its identity */
	__u64 count;
};

#define MARK_LINE_BITS 15

/* See mounts.h. Losing an entry to another job costs only time. */
struct cached_mount {
	__u64 mount, stamp;
};

#define MOUNT_CACHE_SIZE 4096

/* A file's content, as it was when we last read it. */
struct content {
	struct krsi_digest digest;
	__u64 writes; /* how often the file was opened for writing */
	__u64 stamp;  /* of the file's state when the digest was taken; 0 if there is none */
};

struct socket_maker {
	__u64 binding; /* its id */
	__u32 slot;
	__u32 is_slurms; /* see sockets.bpf.c */
};

#define ADDRESSEES 32

/* Those to whom a datagram socket last sent. See accept.h. */
struct addressees {
	__u64 keys[ADDRESSEES];
	__u64 next;
};

/* See packets.h. */
#define SENDER_BITS 12

struct last_sender {
	__u64 note;
	__u64 proof; /* of the note and its whole cookie, since an interrupt may write another between the two */
};

/* This is reached with no look-up. libbpf makes it the map .bss, and one variable has one layout in both objects. */
static struct {
	struct mark_line mark_lines[1 << MARK_LINE_BITS];
	volatile struct cached_mount mounts[MOUNT_CACHE_SIZE];
} caches;

MAP(ARRAY, __u32, struct krsi_node, 1, BPF_F_MMAPABLE) node SEC(".maps");
MAP(ARRAY, __u32, struct krsi_binding, KRSI_SLOTS, BPF_F_MMAPABLE) bindings SEC(".maps");
MAP(HASH, __u64, __u32, KRSI_MAX_BINDINGS, 0) cgroups SEC(".maps");
MAP(HASH, __u32, __u32, 2 * KRSI_MAX_BINDINGS, 0) users SEC(".maps");
MAP(HASH, __u64, struct mark, KRSI_MAX_TASKS, BPF_F_NO_PREALLOC) marks SEC(".maps");
MAP_OF_MAPS(2 * KRSI_SLOTS, ARRAY, __u32, union krsi_page, MAPPED_ARRAY) policies SEC(".maps");
MAP_OF_MAPS(2 * KRSI_SLOTS, ARRAY, __u32, struct krsi_counters, BPF_F_INNER_MAP) counters SEC(".maps");
MAP_OF_MAPS(2 * KRSI_SLOTS, HASH, __u64, struct krsi_event, BPF_F_NO_PREALLOC) events SEC(".maps");
MAP(ARRAY, __u32, struct krsi_event, 1, BPF_F_RDONLY_PROG) blank_event SEC(".maps");

/*
 * Which job made a kernel object, by a slot that user space clears, or by a binding's id. A trie takes memory only for
 * what it holds, so these have room for every job's whole share.
 */
MAP(LPM_TRIE, struct krsi_object_key, __u32, (KRSI_SLOTS * KRSI_IPC_MAKERS_SHARE), BPF_F_NO_PREALLOC)
ipc_makers SEC(".maps");
MAP(LPM_TRIE, struct krsi_object_key, __u32, (KRSI_SLOTS * KRSI_FILE_OWNERS_SHARE), BPF_F_NO_PREALLOC)
file_owners SEC(".maps");
MAP(LPM_TRIE, struct krsi_object_key, __u32, (KRSI_SLOTS * KRSI_OBJECT_MAKERS_SHARE), BPF_F_NO_PREALLOC)
object_makers SEC(".maps");
MAP(SK_STORAGE, int, struct socket_maker, 0, BPF_F_NO_PREALLOC) socket_makers SEC(".maps");
MAP(SK_STORAGE, int, struct addressees, 0, BPF_F_NO_PREALLOC) addressees SEC(".maps");
MAP(ARRAY, __u32, __u64, 1 << SENDER_BITS, 0) senders SEC(".maps");
MAP(PERCPU_ARRAY, __u32, struct last_sender, 1, 0) last_sender SEC(".maps");

MAP_OF_MAPS(KRSI_MAX_MANIFESTS, ARRAY, __u32, struct krsi_digest, MAPPED_ARRAY) digests SEC(".maps");
MAP(ARRAY, __u32, struct krsi_manifest, KRSI_MAX_MANIFESTS, 0) manifests SEC(".maps");
MAP(INODE_STORAGE, int, struct content, 0, BPF_F_NO_PREALLOC) contents SEC(".maps");

/* Only wakes the node logger. Events stay in their job's own map, so a full ring loses nothing. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} wakeups SEC(".maps");

static __always_inline void *entry_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/* The compiler would drop a mask that it can prove needless, but the verifier needs it. */
static __always_inline __u64 within(__u64 index, __u64 power_of_two)
{
	barrier_var(index);
	return index & (power_of_two - 1);
}

typedef void *krsi_table;

static __always_inline const union krsi_cell *krsi_cell(krsi_table table, __u32 index)
{
	const union krsi_page *page = entry_at(table, index / KRSI_PAGE_CELLS);

	return page ? &page->cells[within(index, KRSI_PAGE_CELLS)] : 0;
}

#include "decide.h"
