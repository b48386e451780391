/* A compiled policy: what the compiler writes and decide.h reads. */
#pragma once

#include <linux/types.h>

/* Stored in events, so new operations go at the end. */
enum krsi_op {
	KRSI_OP_SET_MODE,
	KRSI_OP_EXEC_PRIVILEGED,
	KRSI_OP_EXEC,
	KRSI_OP_READ,
	KRSI_OP_WRITE,
	KRSI_OP_CONNECT,
	KRSI_OP_LISTEN,
	KRSI_OP_UNIX_CONNECT,
	KRSI_OP_SIGNAL,
	KRSI_OP_TRACE,
	KRSI_OP_IPC,
	KRSI_OP_SIGNALLED,
	KRSI_OP_TRACED,
	KRSI_OP_SOCKET,
	KRSI_OP_KERNEL,
	KRSI_OP_COUNT,
};

#define KRSI_BIT(n) (1ULL << (n))
#define KRSI_OP_BIT(name) (1U << KRSI_OP_##name)

/*
 * A selector with few values is a mask with one bit for each. An operation has at most two such
 * selectors, one in each lane. The values of the first lane follow; socket families use their own
 * numbers. The second lane holds signals (bit N - 1) or manifests.
 */
#define KRSI_LANES 2
#define KRSI_ALL_CHOICES (~0ULL)
#define KRSI_NO_CHOICE KRSI_BIT(63) /* satisfies only rules without the selector */

enum { KRSI_MODE_SETUID, KRSI_MODE_SETGID, KRSI_MODE_OTHER_WRITE, KRSI_MODE_OTHER_READ, KRSI_MODE_COUNT };
enum { KRSI_CODE_ON_DISK, KRSI_CODE_FILELESS, KRSI_CODE_SCRIPT };
enum { KRSI_PROTOCOL_TCP, KRSI_PROTOCOL_UDP, KRSI_PROTOCOL_ICMP, KRSI_PROTOCOL_OTHER };
enum { KRSI_PEER_JOB, KRSI_PEER_OUTSIDE };
enum {
	KRSI_FEATURE_BPF,
	KRSI_FEATURE_PERF,
	KRSI_FEATURE_IO_URING,
	KRSI_FEATURE_USERNS,
	KRSI_FEATURE_MOUNT,
	KRSI_FEATURE_MODULE,
};

/* What a policy needs attached: a bit for each operation, and these. */
#define KRSI_NEEDS_FIXED_NAMES (1U << 20) /* an enforcing rule has a path */
#define KRSI_NEEDS_DIGESTS (1U << 21)
#define KRSI_NEEDS_PROTECTION (1U << 22)
#define KRSI_NEEDS_FEATURE(feature) (1U << (24 + (feature)))

enum krsi_verdict {
	KRSI_ALLOW,
	KRSI_DENY,
	KRSI_AUDIT,
	KRSI_WOULD_DENY, /* a deny in an audit-mode profile */
};

/* One rule, for one operation and one port range. An operation's clauses are in rule order. */
struct krsi_clause {
	__u64 choices[KRSI_LANES];
	__u32 resume; /* after a match: the next rule's first clause for an audit, else the next profile's */
	__u16 rule;
	__u16 first_port, last_port;
	__u8 verdict;
	__u8 error;
};

/* Where a path or address led in the dictionary. */
struct krsi_place {
	__u32 node; /* the parent of its entries; 0 if it has none */
	__u32 set;  /* the first cell of a bit set: the clauses whose selector it satisfies */
	__u32 kind; /* equal for two places when the same enforcing rules match both */
	__u16 loud; /* the operations that might be denied or audited here... */
	__u16 first_loud_port, last_loud_port; /* ...and, for connect, on which ports */
	__u8 fixed;			       /* this name, or one beneath it, changes which enforcing rules match */
	__u8 guards_entries;		       /* a rule that denies writes names something beneath it */
	__u32 original_set;		       /* in a snapshot, the set of the file that it shows; else 0 */
};

#define KRSI_CHUNK 32

/* Up to KRSI_CHUNK bytes of a name, with the length still to go; or a prefix, with its length. */
struct krsi_key {
	__u64 words[KRSI_CHUNK / 8];
	__u32 parent;
	__u32 length;
};

struct krsi_entry {
	struct krsi_key key;
	struct krsi_place place;
};

#define KRSI_CELL_WORDS 8

/* A table is an array of these. It starts with one counter for each rule, in every build. */
union krsi_cell {
	__u64 words[KRSI_CELL_WORDS];
	struct krsi_clause clause;
	struct krsi_entry entry;
};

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
	KRSI_ROOT_COUNT,
};

#define KRSI_MAX_JOB_MANIFESTS 8

struct krsi_policy {
	__u32 needs;
	__u16 target_ops;  /* operations with a rule on a path or address */
	__u16 program_ops; /* operations with a rule on the program */
	struct {
		__u64 loud; /* the first-lane values that might be denied or audited */
		__u32 first, end;
	} ops[KRSI_OP_COUNT];
	__u32 clauses;	  /* the first cell of each... */
	__u32 dictionary; /* ...and a cuckoo hash table, so a look-up reads at most two cells */
	__u32 dictionary_mask;
	__u32 manifest_count;
	__u64 seed;
	struct krsi_place roots[KRSI_ROOT_COUNT];
	__u8 manifests[KRSI_MAX_JOB_MANIFESTS]; /* second-lane bit -> the node's manifest slot */
	struct {
		__u8 count;
		__u8 lengths[128]; /* longest first */
	} prefixes[2];		   /* IPv4, IPv6 */
};
