/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the kernel and user space both keep track of. A new epilog collects from an old build's maps. So when a
 * layout that it reads changes, raise KRSI_ABI, and teach enforce/abi.c the old one.
 */
#pragma once

#include "tables.h"

#define KRSI_ABI 2

#define KRSI_MAX_BINDINGS 1024 /* slots are numbered from 1 */
#define KRSI_SLOTS (KRSI_MAX_BINDINGS + 1)
#define KRSI_SLOT_WORDS (KRSI_SLOTS / 64 + 1)
#define KRSI_MAX_TASKS (1 << 18)
#define KRSI_SPARE_TASKS (KRSI_MAX_TASKS / 64) /* no fork takes these, so slurmstepd always has room */
#define KRSI_FILE_OWNERS_SHARE (1 << 14)
#define KRSI_IPC_MAKERS_SHARE (1 << 15)
#define KRSI_OBJECT_MAKERS_SHARE (1 << 14)
#define KRSI_MAX_MANIFESTS 64
#define KRSI_MAX_EVENTS 1024
#define KRSI_MAX_USER_EVENTS 256  /* more, for the user's own profiles */
#define KRSI_MAX_ALERT_EVENTS 256 /* and more again, for the first check that each alerting rule matches */
#define KRSI_MAX_CALLER_EVENTS 64 /* of the site's, and of the user's, that say who called */
/* The events of rules with detail that found no room among those wait in a second map, which krsid empties. */
#define KRSI_MAX_DETAILS 16384
#define KRSI_DETAILS_INDEX(slot) (KRSI_SLOTS + (slot))
#define KRSI_FIRST_HUMAN_UID 1000
#define KRSI_NOBODY_UID 65534
#define KRSI_NO_UID 0xffffffffU
#define KRSI_EXEMPT_SLOT 0
_Static_assert(KRSI_MAX_MANIFESTS <= 64, "a policy's manifests are bytes, and the node's are one mask");

/* The proof of enforcement: while `probing` is set, taking this saved uid fails with this error. */
#define KRSI_PROBE_UID 0xfffffffdU
#define KRSI_PROBE_ERROR 130

#define KRSI_HASH_SHA256 4

/* The tables that all jobs fill. */
enum krsi_shared_table { KRSI_TASKS, KRSI_FILE_OWNERS, KRSI_IPC_MAKERS, KRSI_OBJECT_MAKERS, KRSI_SHARED_TABLES };

/* A job's use of one. Tasks are counted in the binding's head instead. */
struct krsi_share {
	__u64 added, removed;
	__u64 limit_hits;
};

/*
 * Beyond its first few, a job may have as many tasks as are then still free, so each leaves room for the next.
 * The first few come from a reserve, which lasts for 256 jobs whatever the others do.
 */
#define KRSI_FIRST_TASKS 256
#define KRSI_RESERVED_TASKS (256 * KRSI_FIRST_TASKS)
#define KRSI_HAS_ROOM_FOR_TASK(of_job, of_node) \
	(((of_job) < KRSI_FIRST_TASKS ? 0 : (of_job) + KRSI_RESERVED_TASKS) + (of_node) + KRSI_SPARE_TASKS < \
	 KRSI_MAX_TASKS)
#define KRSI_MARK_SIZE 40

/* A kernel object's address, as a trie wants it. */
struct krsi_object_key {
	__u32 bits;
	__u32 address[2];
};

/* What a build's attached programs serve. */
struct krsi_attachment {
	__u64 is_attached; /* those that every policy needs are */
	krsi_needs needs;
};

/* Every ABI has the fields up to `abi`, but for the first, which ends before it. */
struct krsi_node {
	__u32 probing;
	__u32 user_bindings; /* bindings that go by uid, not by cgroup */
	__u32 everyone_slot; /* the one for users without an entry of their own */
	__u32 logger_pid;    /* protected while it is not 0 */
	__s64 hash_result;   /* of hashing a one-byte file while `probing` is set */
	__u64 refused_signals;
	__u64 host_namespace;
	__u64 host_namespace_id;
	__u32 spilled_owners[64]; /* the first ABI's */
	__u32 abi;
	__u32 lacks_casts;   /* some programs were loaded in their slower form */
	__u32 keeps_digests; /* a job has had some taken, which outlive it */
	__u32 digest_epoch;  /* digests from before a time when nothing watched for writers are void */
	struct krsi_attachment attachment;
	__u64 tasks;
	__u64 limit_hits[KRSI_SHARED_TABLES];
	__u64 vouching[KRSI_SLOT_WORDS]; /* the slots whose policies have needed KRSI_NEEDS_VOUCHING */
	__u64 lost_senders;		 /* see packets.h */
};

/* Every ABI has these. */
struct krsi_binding_head {
	__u64 id; /* 0 in a free slot; never used twice */
	__u64 tasks;
	__u64 events;
	__u64 namespace_id; /* of the mount namespace that Slurm gave the job */
	__u32 uid;
	__u32 is_refused; /* no process may become the job's user */
	__u32 by_user;
	__u32 protects;
};

#define KRSI_RECENT_SYNS 32
#define KRSI_KNOWN_HOSTS 32
#define KRSI_NO_HOST 0xffffULL /* an entry that can't be replaced, and watches every port */

/* A job's identity on a node. enforce/generation.c says how its policy changes. */
struct krsi_binding {
	struct krsi_binding_head head;
	__u32 generation;  /* of the policy in force, from 1 */
	__u32 spilled_uid; /* see signals.bpf.c */
	__u64 manifests;   /* the node's slots that its policy uses */
	struct krsi_filter filter;
	__u64 known_hosts[KRSI_KNOWN_HOSTS]; /* see endpoints.h */
	struct krsi_share shares[KRSI_SHARED_TABLES];
	__u64 cgroup; /* its key in `cgroups` */
	__u64 user_events;
	__u16 has_strays; /* tasks that its cgroup doesn't account for */
	__u16 is_adopted; /* see adoption.bpf.c */
	__u32 next_syn;
	__u32 caller_events[2];		      /* the site's and the user's; see record.h */
	__u32 refused_syns[KRSI_RECENT_SYNS]; /* see packets.h */
	__s64 waiting_details;
	__u64 missing_details; /* checks that found the second map full */
};

/* Where a generation's policy and counters are. A binding has room for two, so that a check can finish under the old.
 */
#define KRSI_POLICY_INDEX(slot, generation) (2 * (slot) + ((generation) & 1))

#define KRSI_PAGE_COUNTERS 16

/* A generation's counters are an array of these. The first word is the generation, and rule N's is word N + 1. */
struct krsi_counters {
	__u64 words[KRSI_PAGE_COUNTERS];
};

#define KRSI_STEP_LENGTH 16

/* What an event says beyond its names. */
union krsi_detail {
	struct {
		__u64 inode;
		__u32 device;
		__u16 old_mode, requested_mode, new_mode, umask;
	} file;
	struct {
		__u64 high, low;
		__u32 port;
		__u32 version; /* 4 or 6; 0 if there is no address */
	} network;
	struct {
		__u32 pid, uid;
	} process;
	struct {
		__s32 key, id;
	} ipc;
	__s32 key_id;
	__u64 words[3];
};

#define KRSI_NAME_SPACE 256
#define KRSI_EXE_SPACE 512
#define KRSI_NAMES_SPACE 1792

/* A path is stored as its components, the last one first, each ended by a NUL. */
struct krsi_event_name {
	__u16 start, end;
	__u8 root; /* enum krsi_root */
	__u8 truncated;
};

struct krsi_event {
	__u64 count;
	__u64 boot_time; /* in nanoseconds; set last, so 0 means not yet filled in */
	__u64 masks[KRSI_MASKS];
	union krsi_detail detail;
	__u32 op, rule;
	__u32 pid, uid, gid;
	struct krsi_event_name exe, target;
	char comm[16];
	char step[KRSI_STEP_LENGTH];
	char names[KRSI_NAMES_SPACE];
	__u32 generation; /* of the policy that has the rule */
	__u32 caller_job; /* for accept, whose `uid` is the caller's too */
};

/* A manifest in the kernel is an array of these, in increasing order of their bytes. */
struct krsi_digest {
	__u64 words[4];
};

/* What a manifest slot holds. Equal identities mean equal manifests. */
struct krsi_manifest {
	struct krsi_digest identity;
	__u64 count;
};
