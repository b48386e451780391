/*
 * What the kernel and user space both keep track of. A new epilog collects from an old build's maps,
 * so these layouts are frozen: fields may be added to krsi_node, and a binding may change after its head.
 */
#pragma once

#include "tables.h"

#define KRSI_MAX_BINDINGS 1024 /* slots are numbered from 1 */
#define KRSI_MAX_TASKS (1 << 18)
#define KRSI_MAX_MANIFESTS 64
#define KRSI_MAX_EVENTS 1024
#define KRSI_FIRST_HUMAN_UID 1000
#define KRSI_NOBODY_UID 65534
#define KRSI_EXEMPT_SLOT 0

/* The proof of enforcement: while `probing` is set, taking this saved uid fails with this error. */
#define KRSI_PROBE_UID 0xfffffffdU
#define KRSI_PROBE_ERROR 130

#define KRSI_HASH_SHA256 4

/* What a build's attached programs serve. */
struct krsi_attachment {
	__u32 is_attached; /* those that every policy needs are */
	__u32 needs;
};

struct krsi_node {
	__u32 probing;
	__u32 user_bindings; /* bindings that go by uid, not by cgroup */
	__u32 everyone_slot; /* the one for users without an entry of their own */
	__u32 logger_pid;    /* protected while it is not 0 */
	__s64 hash_result;   /* of hashing a one-byte file while `probing` is set */
	__u64 refused_signals;
	__u64 host_namespace;
	__u64 host_namespace_id;
	__u32 spilled_owners[64]; /* see signals.bpf.c */
	struct krsi_attachment attachment;
	__u32 keeps_digests; /* a job has had some taken, which outlive it */
	__u32 lacks_casts;   /* some programs were loaded in their slower build */
};

struct krsi_binding_head {
	__u64 id; /* 0 in a free slot; never used twice */
	__u64 tasks;
	__u64 events;
	__u64 namespace_id; /* of the mount namespace that Slurm gave the job */
	__u32 uid;
	__u32 barred; /* a refused job: no process may become its user */
	__u32 by_user;
	__u32 protects;
	__u32 needs;
	__u32 unused;
};

#define KRSI_KNOWN_HOSTS 32

struct krsi_binding {
	struct krsi_binding_head head;
	__u64 known_hosts[KRSI_KNOWN_HOSTS]; /* see endpoints.h */
	struct krsi_policy policy;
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
	__u64 choices[KRSI_LANES];
	union krsi_detail detail;
	__u32 op, rule;
	__u32 pid, uid, gid;
	struct krsi_event_name exe, target;
	char comm[16];
	char step[KRSI_STEP_LENGTH];
	char names[KRSI_NAMES_SPACE];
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
