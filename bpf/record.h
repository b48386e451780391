/* Folds a denied or audited check into its job's events. The count in the table does not depend on this. */
#pragma once

#include "match.h"

/* The last events are kept for rules that have hardly fired, so that a flood can't hide another rule. */
#define COMMON_EVENTS (KRSI_MAX_EVENTS * 3 / 4)
#define RARE_RULE_COUNT 8

struct spelling {
	struct walk *walk;
	struct krsi_event *event;
	__u64 end;
	__u32 limit;
	__u32 finished;
};

static long spell_step(__u32 index, struct spelling *spelling)
{
	__u64 dentry = spelling->walk->dentry, end = spelling->end;
	enum climb result = climb(spelling->walk);
	long size;

	if (result != CLIMB_PASSED_NAME)
		return spelling->finished = result != CLIMB_PASSED_MOUNT;
	barrier_var(end);
	if (end > KRSI_NAMES_SPACE - KRSI_NAME_SPACE || end > spelling->limit)
		return 1;
	size = bpf_probe_read_kernel_str(spelling->event->names + end, KRSI_NAME_SPACE,
					 (void *)PEEK(dentry, dentry, d_name.name));
	if (size <= 0)
		return 1;
	spelling->end = end + size;
	return 0;
}

/* Writes the located walk's name into an event: as its exe, or after that as its target. */
__noinline int spell(struct check *check, struct krsi_event *event, __u32 root, bool as_target)
{
	struct spelling spelling = {.event = event};
	struct krsi_event_name *name;

	if (!check || !event)
		return 0;
	name = as_target ? &event->target : &event->exe;
	spelling.walk = &check->walk;
	spelling.end = name->start = event->exe.end;
	spelling.limit = as_target ? KRSI_NAMES_SPACE : KRSI_EXE_SPACE - KRSI_NAME_SPACE;
	/* Without a name in home, its path inside its own file system is still a help. */
	if (root != KRSI_ROOT_FILES)
		check->walk.leaf_mount = 0;
	begin_climb(&check->walk);
	FORGET_FROM(spelling, end);
	bpf_loop(KRSI_NAMES_SPACE, spell_step, &spelling, 0);
	name->end = spelling.end;
	name->root = root;
	name->truncated = !spelling.finished;
	return 0;
}

static __always_inline void copy_text(const struct check *check, struct krsi_event *event)
{
	__u64 size = check->mount & (KRSI_NAME_SPACE - 1);

	bpf_probe_read_kernel(event->names + KRSI_EXE_SPACE, size, (void *)check->object);
	event->target = (struct krsi_event_name){KRSI_EXE_SPACE, KRSI_EXE_SPACE + size, KRSI_ROOT_ABSTRACT};
}

/* Enough to tell one file from another without spelling out its path. */
static __always_inline __u64 fold_file(__u64 key, __u64 dentry)
{
	key = krsi_mix(key, PEEK(dentry, dentry, d_name.hash_len));
	dentry = PEEK(dentry, dentry, d_parent);
	key = krsi_mix(key, PEEK(inode, PEEK(dentry, dentry, d_inode), i_ino));
	key = krsi_mix(key, PEEK(dentry, dentry, d_name.hash_len));
	dentry = PEEK(dentry, dentry, d_parent);
	return krsi_mix(key, PEEK(dentry, dentry, d_name.hash_len));
}

/* The state is the key so far, the text's address and the length left. */
static long fold_word(__u32 index, __u64 *state)
{
	__u64 word = 0, size = state[2];

	if (size > sizeof(word))
		size = sizeof(word);
	bpf_probe_read_kernel(&word, size, (void *)state[1]);
	state[0] = krsi_mix(state[0], word);
	state[1] += size;
	state[2] -= size;
	return !state[2];
}

/* Checks with the same key are repeats. The pid is left out, so that a loop in a script folds too. */
__noinline __u64 fold_key(struct check *check, __u32 rule)
{
	__u64 key, state[3];
	struct mark *mark;

	if (!check)
		return 0;
	key = krsi_mix(krsi_mix(rule << 8 | check->op, check->query.choices[0]), check->query.choices[1]);
	key = krsi_mix(krsi_mix(krsi_mix(key, check->detail.words[0]), check->detail.words[1]), check->detail.words[2]);
	if (check->target == TARGET_FILE) {
		key = fold_file(key, check->object);
	} else if (check->target != TARGET_NONE) {
		state[0] = key, state[1] = check->object, state[2] = check->mount;
		bpf_loop(KRSI_NAME_SPACE / 8, fold_word, state, 0);
		key = state[0];
	}
	if (check->no_actor)
		return key;

	state[0] = state[1] = 0; /* 6.1 leaves what follows the name as it was */
	bpf_get_current_comm(state, 16);
	key = krsi_mix(krsi_mix(krsi_mix(key, state[0]), state[1]), bpf_get_current_uid_gid());
	key = krsi_mix(key, PEEK(inode, PEEK(file, current_program(), f_inode), i_ino));
	mark = mark_of(bpf_get_current_task());
	return mark ? krsi_mix(key, *(__u64 *)mark->step) : key;
}

static __always_inline void describe_actor(struct check *check, struct krsi_event *event)
{
	struct mark *mark = mark_of(bpf_get_current_task());
	__u64 ids = bpf_get_current_uid_gid();

	event->pid = bpf_get_current_pid_tgid() >> 32;
	event->uid = ids;
	event->gid = ids >> 32;
	bpf_get_current_comm(event->comm, sizeof(event->comm));
	if (mark && (mark->identity & ~FILES_ONLY) == check->slot)
		__builtin_memcpy(event->step, mark->step, sizeof(event->step));
	if (aim_at_program(check))
		spell(check, event, locate(check), false);
}

static __always_inline void describe(struct check *check, struct krsi_event *event, __u32 rule)
{
	event->op = check->op;
	event->rule = rule;
	event->choices[0] = check->query.choices[0];
	event->choices[1] = check->query.choices[1];
	event->detail = check->detail;
	if (!check->no_actor)
		describe_actor(check, event);
	if (check->target == TARGET_FILE) {
		aim_at_target(check);
		spell(check, event, locate(check), true);
	} else if (check->target != TARGET_NONE) {
		copy_text(check, event);
	}
	__sync_lock_test_and_set(&event->boot_time, bpf_ktime_get_boot_ns());
}

static __always_inline bool has_room(const struct krsi_binding *binding, __u32 slot, __u32 rule)
{
	krsi_table table;

	if (binding->head.events < COMMON_EVENTS)
		return true;
	table = entry_at(&tables, slot);
	return table && krsi_set_word(table, 0, rule) <= RARE_RULE_COUNT;
}

__noinline int record(struct check *check, __u32 rule)
{
	__u64 key = fold_key(check, rule), count;
	struct krsi_binding *binding;
	struct krsi_event *event;
	void *folded;

	if (!check || !(folded = entry_at(&events, check->slot)))
		return 0;
	event = bpf_map_lookup_elem(folded, &key);
	if (!event) {
		bool ours;

		binding = entry_at(&bindings, check->slot);
		event = entry_at(&blank_event, 0);
		if (!binding || !event || !has_room(binding, check->slot, rule))
			return 0;
		ours = !bpf_map_update_elem(folded, &key, event, BPF_NOEXIST);
		event = bpf_map_lookup_elem(folded, &key);
		if (!event)
			return 0;
		if (ours) {
			__sync_fetch_and_add(&binding->head.events, 1);
			describe(check, event, rule);
		}
	}

	/* The logger writes a repeat each time its count doubles. */
	count = __sync_fetch_and_add(&event->count, 1) + 1;
	if (!(count & (count - 1))) {
		key = check->slot;
		bpf_ringbuf_output(&wakeups, &key, sizeof(key), 0);
	}
	return 0;
}
