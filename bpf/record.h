/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last step of a check: counts a denial or audit, and then folds it into the job's events if there is room. */
#pragma once

#include "match.h"

/* The last events are kept for rules that have hardly fired, so that a flood can't hide another rule. */
#define COMMON_EVENTS(budget) ((budget) * 3 / 4)
#define DETAILED_EVENTS(budget) ((budget) / 4) /* after these, rules with detail use the second map */
#define RARE_RULE_COUNT 8
/* Anyone can scan a job, so after these its events for accept name no port, and then no caller. */
#define EVENTS_WITH_PORTS 16

struct path_copy {
	struct walk walk;
	__u64 end;
	__u32 last_start; /* of a name */
	__u32 result;
};

struct copy_loop {
	struct krsi_event *event;
	struct path_copy copy;
};

/* Returns true at the end. */
__noinline int advance_copy(struct krsi_event *event, struct path_copy *copy)
{
	__u64 passed = 0, end;
	long size;

	if (!event || !copy)
		return true;
	end = copy->end;
	copy->result = walk_up(&copy->walk, 0, false, &passed, 1, 1);
	if (!passed)
		return copy->result != WALK_GOES_ON;
	barrier_var(end);
	if (end > KRSI_NAMES_SPACE - KRSI_NAME_SPACE || end > copy->last_start)
		return 1;
	size = bpf_probe_read_kernel_str(event->names + end, KRSI_NAME_SPACE,
					 (void *)PEEK(dentry, passed, d_name.name));
	if (size <= 0)
		return 1;
	copy->end = end + size;
	return 0;
}

static long copy_step(__u32 index, struct copy_loop *loop)
{
	return is_done(advance_copy(loop->event, &loop->copy));
}

/* Writes a path into an event: as its exe, or after that as its target. Without a mount, it is still a help. */
__noinline int copy_path(struct krsi_event *event, __u64 dentry, __u64 origin, bool as_target)
{
	struct copy_loop loop = {event, {.walk.limit = NO_LIMIT}};
	struct path_copy *copy = &loop.copy;
	struct krsi_event_name *name;

	if (!event)
		return 0;
	copy->end = event->exe.end;
	copy->last_start = as_target ? KRSI_NAMES_SPACE : KRSI_EXE_SPACE - KRSI_NAME_SPACE;
	begin_walk(&copy->walk, dentry, origin);
	bpf_loop(KRSI_NAMES_SPACE, copy_step, &loop, 0);
	name = as_target ? &event->target : &event->exe;
	name->start = event->exe.end;
	name->end = copy->end;
	name->root = copy->result == WALK_OFF_MOUNT ? KRSI_ROOT_UNKNOWN : is_mount(origin) ? KRSI_ROOT_FILES : origin;
	name->truncated = copy->result == WALK_GOES_ON;
	return 0;
}

static __always_inline void copy_text(const struct check *check, struct krsi_event *event)
{
	__u64 size = check->text.length & (KRSI_NAME_SPACE - 1);

	bpf_probe_read_kernel(event->names + KRSI_EXE_SPACE, size, (void *)check->text.address);
	event->target = (struct krsi_event_name){KRSI_EXE_SPACE, KRSI_EXE_SPACE + size, KRSI_ROOT_ABSTRACT};
}

/*
 * Enough to tell one file from another without walking its path. A name's hash is salted with its parent's address,
 * but the roots of file systems have none, and many have one inode number.
 */
__noinline __u64 key_of_file(__u64 dentry)
{
	__u64 parent = PEEK(dentry, dentry, d_parent),
	      key = krsi_mix(krsi_mix(0, PEEK(dentry, dentry, d_name.hash_len)), PEEK(dentry, parent, d_inode, i_ino));

	if (parent == dentry)
		return krsi_mix(key, PEEK(dentry, dentry, d_sb));
	return krsi_mix(krsi_mix(key, PEEK(dentry, parent, d_name.hash_len)),
			PEEK(dentry, parent, d_parent, d_name.hash_len));
}

struct text_hash {
	__u64 key, address, left;
};

static long hash_word(__u32 index, struct text_hash *hash)
{
	__u64 word = 0, size = hash->left;

	barrier_var(size);
	if (size > sizeof(word))
		size = sizeof(word);
	bpf_probe_read_kernel(&word, size, (void *)hash->address);
	hash->key = krsi_mix(hash->key, word);
	hash->address += size;
	hash->left -= size;
	return !hash->left;
}

__noinline __u64 key_of_text(__u64 address, __u64 length)
{
	struct text_hash hash = {length, address, length};

	bpf_loop(KRSI_NAME_SPACE / 8, hash_word, &hash, 0);
	return hash.key;
}

struct path_hash {
	struct text_hash name;
	__u64 dentry;
};

static long hash_path_word(__u32 index, struct path_hash *hash)
{
	__u64 dentry = hash->dentry;

	if (!hash->name.left) {
		if ((hash->dentry = PEEK(dentry, dentry, d_parent)) == dentry)
			return 1;
		hash->name.address = PEEK(dentry, dentry, d_name.name);
		hash->name.left = PEEK(dentry, dentry, d_name.hash_len) >> 32;
		hash->name.key = krsi_mix(hash->name.key, hash->name.left);
	}
	hash_word(index, &hash->name);
	return 0;
}

/*
 * Among 100,000 files, two would share a key_of_file(), as the names that mounts give one file do.
 * That is the seed, since no user can work it out.
 */
__noinline __u64 key_of_path(__u64 seed, __u64 dentry, __u64 origin)
{
	struct path_hash hash = {{krsi_mix(seed, origin)}, dentry};

	bpf_loop(KRSI_NAMES_SPACE, hash_path_word, &hash, 0);
	return hash.name.key;
}

/* 6.1 leaves what follows the name as it was, so `comm` must be zeros. */
static __always_inline void read_comm(void *comm, __u64 task)
{
	bpf_probe_read_kernel_str(comm, 16, (void *)task + OFFSET(task_struct, comm));
}

/*
 * A name tells a program from its hard links, and from those with its inode number. But each rank's container has
 * dentries of its own, so there only the number lets ranks fold.
 */
static __always_inline __u64 key_of_program(__u64 task, const struct mark *mark)
{
	__u64 file = program_of(task);

	if (mark && PEEK(mount, mount_of(PEEK(file, file, f_path.mnt)), mnt_ns) == mark->mount_namespace)
		return PEEK(file, file, f_path.dentry, d_name.hash_len);
	return PEEK(file, file, f_inode, i_ino);
}

/* Checks with the same key are repeats. The pid is left out, so that a loop in a script folds too. */
__noinline __u64 key_of_check(struct check *check, __u32 rule)
{
	__u64 key, comm[2] = {};
	struct mark *mark;

	if (!check)
		return 0;
	key = krsi_mix(0, (__u64)check->generation << 32 | rule);
	/* Each lock file has a new name. */
	if (!(check->clause_flags & KRSI_IS_ROUTINE) || check->op != KRSI_OP_SET_MODE)
		key = krsi_mix(key, check->target_key);
	key = krsi_mix(krsi_mix(key, check->query.masks[0]), check->query.masks[1]);
	if (!(check->clause_flags & KRSI_IS_ROUTINE))
		key = krsi_mix(krsi_mix(krsi_mix(key, check->detail.words[0]), check->detail.words[1]),
			       check->detail.words[2]);
	if (!check->actor)
		return key;

	read_comm(comm, check->actor);
	key = krsi_mix(krsi_mix(key, comm[0]), comm[1]);
	key = krsi_mix(key, PEEK(task_struct, check->actor, cred, uid.val) << 32 |
				    PEEK(task_struct, check->actor, cred, gid.val));
	mark = mark_of(check->actor);
	key = krsi_mix(key, key_of_program(check->actor, mark));
	return mark ? krsi_mix(key, *(__u64 *)mark->step) : key;
}

static __always_inline void describe_actor(const struct check *check, const struct krsi_binding *binding,
					   struct krsi_event *event)
{
	struct mark *mark = mark_of(check->actor);
	__u64 program = program_dentry(check->actor);

	event->pid = PEEK(task_struct, check->actor, tgid);
	event->uid = PEEK(task_struct, check->actor, cred, uid.val);
	event->gid = PEEK(task_struct, check->actor, cred, gid.val);
	read_comm(event->comm, check->actor);
	if (mark && (mark->identity & ~FILES_ONLY) == check->slot)
		__builtin_memcpy(__builtin_assume_aligned(event->step, 4), __builtin_assume_aligned(mark->step, 4),
				 sizeof(event->step));
	if (program)
		copy_path(event, program, program_origin(check, binding), false);
}

static __always_inline __u64 origin_of(const struct check *check, const struct krsi_binding *binding)
{
	return find_origin(check->file.dentry, check->file.mount, binding->head.namespace_id);
}

static __always_inline void describe(const struct check *check, const struct krsi_binding *binding,
				     struct krsi_event *event)
{
	event->op = check->op;
	event->generation = check->generation;
	event->masks[0] = check->query.masks[0];
	event->masks[1] = check->query.masks[1];
	event->detail = check->detail;
	if (check->op == KRSI_OP_ACCEPT)
		event->uid = check->caller.uid, event->caller_job = check->caller.job;
	if (check->actor)
		describe_actor(check, binding, event);
	if (check->target_kind == TARGET_FILE)
		copy_path(event, check->file.dentry, origin_of(check, binding), true);
	else if (check->target_kind == TARGET_TEXT)
		copy_text(check, event);
	__sync_lock_test_and_set(&event->boot_time, bpf_ktime_get_boot_ns());
}

/* Returns the rule's new count. */
static __always_inline __u64 count(const struct check *check, __u32 rule)
{
	void *map = entry_at(&counters, KRSI_POLICY_INDEX(check->slot, check->generation));
	struct krsi_counters *page = map ? entry_at(map, (rule + 1) / KRSI_PAGE_COUNTERS) : 0;

	return page ? __sync_fetch_and_add(&page->words[within(rule + 1, KRSI_PAGE_COUNTERS)], 1) + 1 : 0;
}

static __always_inline __u32 *caller_events(struct krsi_binding *binding, const struct check *check)
{
	return &binding->caller_events[within(check->clause_flags / KRSI_IS_USERS, 2)];
}

/* For a caller that no event has yet. Returns the key of what is left of it. */
__noinline __u64 blur_caller(struct check *check, __u32 rule)
{
	struct krsi_binding *binding = check ? entry_at(&bindings, check->slot) : 0;
	__u32 used = binding ? *caller_events(binding, check) : 0;

	if (!binding)
		return 0;
	if (used >= EVENTS_WITH_PORTS)
		check->detail.network.port = 0;
	if (used >= KRSI_MAX_CALLER_EVENTS) {
		check->detail = (union krsi_detail){};
		check->caller.uid = KRSI_NO_UID;
		check->caller.job = check->target_key = 0;
	}
	return key_of_check(check, rule);
}

/* Returns 0 if it has added a blank event, and -EEXIST if another CPU just did. */
static __always_inline int add_event(const struct check *check, struct krsi_binding *binding, void *folded, __u64 *key,
				     __u64 total, const struct krsi_event *blank)
{
	bool is_users = check->clause_flags & KRSI_IS_USERS;
	__u64 budget = is_users ? KRSI_MAX_USER_EVENTS : KRSI_MAX_EVENTS, limit,
	      *used = is_users ? &binding->user_events : &binding->head.events;
	int result = -ENOSPC;

	if (total == 1 && (check->clause_flags & KRSI_ALERTS))
		budget += KRSI_MAX_ALERT_EVENTS;
	limit = check->clause_flags & KRSI_IS_DETAILED ? DETAILED_EVENTS(budget) : COMMON_EVENTS(budget);
	if (*used >= (total > RARE_RULE_COUNT ? limit : budget))
		return result;
	if (__sync_fetch_and_add(used, 1) < budget)
		result = bpf_map_update_elem(folded, key, blank, BPF_NOEXIST);
	if (result)
		__sync_fetch_and_add(used, -1);
	return result;
}

static __always_inline int add_detail(struct krsi_binding *binding, void *details, __u64 *key,
				      const struct krsi_event *blank)
{
	int result = bpf_map_update_elem(details, key, blank, BPF_NOEXIST);

	if (!result)
		__sync_fetch_and_add(&binding->waiting_details, 1);
	else if (result != -EEXIST)
		__sync_fetch_and_add(&binding->missing_details, 1);
	return result;
}

__noinline int record(struct check *check, __u32 rule)
{
	struct krsi_binding *binding;
	struct krsi_event *event;
	__u64 key, total;
	void *folded;

	if (!check)
		return 0;
	total = count(check, rule);
	if ((check->clause_flags & KRSI_IS_DETAILED) && check->target_kind == TARGET_FILE &&
	    (binding = entry_at(&bindings, check->slot)))
		check->target_key = key_of_path(check->target_key, check->file.dentry, origin_of(check, binding));
	key = key_of_check(check, rule);
	if (!(folded = entry_at(&events, check->slot)))
		return 0;
	event = bpf_map_lookup_elem(folded, &key);
	if (!event && check->op == KRSI_OP_ACCEPT && !(check->clause_flags & KRSI_IS_DETAILED)) {
		key = blur_caller(check, rule);
		event = bpf_map_lookup_elem(folded, &key);
	}
	if (!event) {
		int result;

		binding = entry_at(&bindings, check->slot);
		event = entry_at(&blank_event, 0);
		if (!binding || !event)
			return 0;
		result = add_event(check, binding, folded, &key, total, event);
		if (result && result != -EEXIST) {
			if (!(check->clause_flags & KRSI_IS_DETAILED) ||
			    !(folded = entry_at(&events, KRSI_DETAILS_INDEX(check->slot))))
				return 0;
			result = add_detail(binding, folded, &key, event);
		}
		event = bpf_map_lookup_elem(folded, &key);
		if (!event)
			return 0;
		if (!result) {
			event->rule = rule;
			if (check->op == KRSI_OP_ACCEPT)
				__sync_fetch_and_add(caller_events(binding, check), 1);
			describe(check, binding, event);
		}
	}

	/* The logger writes a repeat each time its count doubles. */
	total = __sync_fetch_and_add(&event->count, 1) + 1;
	if (!(total & (total - 1))) {
		key = check->slot;
		bpf_ringbuf_output(&wakeups, &key, sizeof(key), 0);
	}
	return 0;
}
