/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A compiled policy: what the compiler writes and decide.h reads. */
#pragma once

#include <linux/types.h>

#include "operations.h"

#define KRSI_INLINE static inline __attribute__((always_inline))
#define KRSI_BITS_OF(type) (8 * sizeof(type))
#define KRSI_BIT(n) (1ULL << (n))

typedef __u32 krsi_op_set;
#define KRSI_OP_BIT(name) ((krsi_op_set)1 << KRSI_OP_##name)
#define KRSI_ALL_OPS (~(krsi_op_set)0)
_Static_assert(KRSI_OP_COUNT <= KRSI_BITS_OF(krsi_op_set), "too many operations for krsi_op_set");

/*
 * A selector with few values is a mask with one bit for each. An operation has at most two such selectors.
 * The first mask holds the values of operations.h, or socket families by their numbers. The second holds
 * signals (bit N - 1), manifests, connect's peers or accept's protocols.
 */
#define KRSI_MASKS 2
#define KRSI_ALL_VALUES (~0ULL)
#define KRSI_MAX_VALUES 63
#define KRSI_NO_VALUE KRSI_BIT(KRSI_MAX_VALUES) /* satisfies only rules without the selector */
#define KRSI_MAX_JOB_MANIFESTS 8
_Static_assert(KRSI_PROTOCOL_COUNT <= KRSI_MAX_VALUES && KRSI_PEER_COUNT <= KRSI_MAX_VALUES &&
		       KRSI_MAX_JOB_MANIFESTS <= KRSI_MAX_VALUES,
	       "too many values for a mask");

/* What a policy needs attached: its operations, and these. */
typedef __u64 krsi_needs;
#define KRSI_NEEDS_FIXED_NAMES KRSI_BIT(KRSI_BITS_OF(krsi_op_set)) /* an enforcing rule has a path */
#define KRSI_NEEDS_DIGESTS (KRSI_NEEDS_FIXED_NAMES << 1)
#define KRSI_NEEDS_PROTECTION (KRSI_NEEDS_FIXED_NAMES << 2)
#define KRSI_NEEDS_PEERS (KRSI_NEEDS_FIXED_NAMES << 3)	    /* a connect rule has a peer */
#define KRSI_NEEDS_VOUCHING (KRSI_NEEDS_FIXED_NAMES << 4)   /* other hosts are to be told who connects */
#define KRSI_NEEDS_QUARANTINE (KRSI_NEEDS_FIXED_NAMES << 5) /* what is already open is judged too */
#define KRSI_NEEDS_ADOPTION (KRSI_NEEDS_FIXED_NAMES << 6)   /* its job's tasks are older than its binding */
#define KRSI_NEEDS_DETAIL (KRSI_NEEDS_FIXED_NAMES << 7)	    /* room for more events, and no hook */
#define KRSI_NEEDS_FEATURE(feature) KRSI_BIT(KRSI_BITS_OF(krsi_op_set) + 8 + (feature))
#define KRSI_NEEDS_ALL (~(krsi_needs)0)
_Static_assert(KRSI_BITS_OF(krsi_op_set) + 8 + KRSI_FEATURE_COUNT <= KRSI_BITS_OF(krsi_needs),
	       "too many kernel features for krsi_needs");

enum krsi_verdict {
	KRSI_ALLOW,
	KRSI_DENY,
	KRSI_AUDIT,
	KRSI_WOULD_DENY, /* a deny in an audit-mode profile */
};

/* A peer can be several things. Records name the lowest. */
#define KRSI_OWN_JOB (KRSI_BIT(KRSI_PEER_JOB) | KRSI_BIT(KRSI_PEER_USER))
#define KRSI_OWN_USER (KRSI_BIT(KRSI_PEER_OUTSIDE) | KRSI_BIT(KRSI_PEER_USER))

enum krsi_clause_flags {
	KRSI_IS_ROUTINE = 1 << 0, /* ordinary programs provoke it, and ignore the answer */
	KRSI_IS_USERS = 1 << 1,	  /* it is from the user's own profile */
	KRSI_ALERTS = 1 << 2,
	KRSI_IS_DETAILED = 1 << 3,
};

/* One rule, for one operation and one port range. An operation's clauses are in rule order. */
struct krsi_clause {
	__u64 masks[KRSI_MASKS];
	__u32 resume; /* after a match: the next rule's first clause for an audit, else the next profile's */
	__u32 rule;
	__u16 first_port, last_port;
	__u8 verdict;
	__u8 error;
	__u8 flags;
};

/* What a job knows of an address. It may be several of these. */
enum krsi_host {
	KRSI_OWN_HOST = 1 << 0, /* loopback, or this node's */
	KRSI_JOB_NODE = 1 << 1,
	KRSI_JOB_HOST = 1 << 2, /* a node, or where salloc ran */
	KRSI_TRUSTED_HOST = 1 << 3,
	KRSI_SLURM_HOST = 1 << 4,
};

/* What the rules say of one path or address. */
struct krsi_match {
	__u32 node;		 /* the parent of its entries in the dictionary; 0 if it has none */
	__u32 set;		 /* the first cell of a bit set: the clauses whose selector it satisfies */
	__u32 original_set;	 /* in a snapshot, the set of the file that it shows; else 0 */
	__u32 enforced_set : 26; /* equal for two paths when the same enforcing rules match both */
	__u32 host : 5;		 /* enum krsi_host */
	__u32 is_fixed : 1;	 /* this name, or one beneath it, changes which enforcing rules match */
	krsi_op_set watched;	 /* the operations that might be denied or audited here */
	union {
		struct {
			__u16 first_port, last_port; /* for an address: on which ports connect is watched */
		};
		__u32 names; /* for a path: the krsi_name_bit() of each of its entries */
	};
};

/* An address as two numbers, the most significant bits first. IPv4 fills the top of `high`. */
struct krsi_address {
	__u64 high, low;
};

KRSI_INLINE __u64 krsi_top_bits(__u64 value, __u32 count)
{
	return count >= 64 ? value : value & ~(~0ULL >> count);
}

#define KRSI_CHUNK 32

/* Up to KRSI_CHUNK bytes of a name, with the length still to go; or a prefix, with its length. */
struct krsi_key {
	__u64 words[KRSI_CHUNK / 8];
	__u32 parent;
	__u32 length;
};

struct krsi_entry {
	struct krsi_key key;
	struct krsi_match match;
};

#define KRSI_CELL_WORDS 8
#define KRSI_MAX_CELLS (4 << 20) /* 256 MiB */
_Static_assert(KRSI_MAX_CELLS <= 1U << 26, "too many cells for enforced_set");

union krsi_cell {
	__u64 words[KRSI_CELL_WORDS];
	struct krsi_clause clause;
	struct krsi_entry entry;
};

_Static_assert(sizeof(union krsi_cell) == KRSI_CELL_WORDS * sizeof(__u64), "a bit set's cells must have no gaps");

/* Events hold these numbers. */
enum krsi_root {
	KRSI_ROOT_FILES,
	KRSI_ROOT_PROC, /* a procfs or sysfs that the job mounted keeps its usual name */
	KRSI_ROOT_SYS,
	KRSI_ROOT_NAMELESS, /* satisfies no path or address */
	KRSI_ROOT_UNKNOWN,  /* could be anywhere: satisfies those of deny and audit rules */
	KRSI_ROOT_PROGRAMS,
	KRSI_ROOT_ABSTRACT,
	KRSI_ROOT_IPV4,
	KRSI_ROOT_IPV6,
	KRSI_ROOT_FROM_IPV4,
	KRSI_ROOT_FROM_IPV6,
	KRSI_ROOT_ANY_PROGRAM, /* satisfies those of allow rules */
	KRSI_ROOT_COUNT,
};

#define KRSI_ADDRESS_ROOTS 4 /* from KRSI_ROOT_IPV4 */

/* The little of a policy that most checks end at. A binding keeps a copy, to save them the look-up. */
struct krsi_filter {
	krsi_needs needs;
	krsi_op_set target_ops;	 /* operations with a rule on a path or address */
	krsi_op_set program_ops; /* operations with a rule on the program */
	/* The first mask's values that might be denied or audited. A new operation doesn't change the layout. */
	__u64 watched[KRSI_BITS_OF(krsi_op_set)];
};

struct krsi_policy {
	__u64 seed;
	__u32 clauses;	  /* the first cell of each... */
	__u32 dictionary; /* ...and a cuckoo hash table, so a look-up reads at most two cells */
	__u32 dictionary_mask;
	__u32 generation;
	__u32 job; /* as its other nodes know it, or 0 */
	__u32 slurm_uid;
	struct krsi_match roots[KRSI_ROOT_COUNT];
	struct krsi_filter filter;
	struct {
		__u32 first, end;
	} clauses_of[KRSI_OP_COUNT];
	__u32 manifest_count;
	__u8 manifests[KRSI_MAX_JOB_MANIFESTS]; /* the second mask's bit -> the node's manifest slot */
	struct {
		__u8 count;
		__u8 lengths[128]; /* longest first */
	} prefixes[KRSI_ADDRESS_ROOTS];
};

#define KRSI_PAGE_CELLS 32

/* A policy's map is an array of these. The first is its header, and cells are numbered from the map's start. */
union krsi_page {
	struct krsi_policy policy;
	union krsi_cell cells[KRSI_PAGE_CELLS];
};

_Static_assert(sizeof(union krsi_page) == KRSI_PAGE_CELLS * sizeof(union krsi_cell),
	       "the header has outgrown its page");
