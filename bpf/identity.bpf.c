/*
 * Marks a job's tasks. A task is marked when it takes a user's uid inside a bound cgroup, or is moved
 * there with one. The mark is inherited and outlasts setuid programs and moves to other cgroups.
 * These programs stay attached for as long as anything is loaded.
 */
#include "check.h"

#define MAX_DEPTH 256
#define MAX_THREADS (1 << 20)

static __always_inline bool add_mark(__u64 task, const struct mark *mark)
{
	struct krsi_binding *binding = entry_at(&bindings, mark->identity & ~FILES_ONLY);
	struct mark_line *line = line_of(task);
	long error;

	if (!binding || !line)
		return false;
	error = bpf_map_update_elem(&marks, &task, mark, BPF_NOEXIST);
	if (error)
		return error == -EEXIST;
	__sync_fetch_and_add(&binding->head.tasks, 1);
	__sync_fetch_and_add(&line->count, 1);
	line->latest = task << IDENTITY_BITS | mark->identity;
	return true;
}

static __always_inline void remove_mark(__u64 task, __u32 identity)
{
	struct krsi_binding *binding = entry_at(&bindings, identity & ~FILES_ONLY);
	struct mark_line *line = line_of(task);

	if (!binding || !line || bpf_map_delete_elem(&marks, &task))
		return;
	/* Racing with another task's mark only sends that one to the hash map. */
	line->latest = 0;
	__sync_fetch_and_add(&line->count, -1);
	__sync_fetch_and_add(&binding->head.tasks, -1);
}

struct ascent {
	__u64 cgroup;
	__u64 child_name;
	__u64 slot;
};

static long ascend(__u32 index, struct ascent *ascent)
{
	__u64 directory = PEEK(cgroup, ascent->cgroup, kn);
	__u64 id = PEEK(kernfs_node, directory, id);
	__u32 *slot = bpf_map_lookup_elem(&cgroups, &id);

	if (slot) {
		ascent->slot = *slot;
		return 1;
	}
	ascent->child_name = PEEK(kernfs_node, directory, name);
	ascent->cgroup = PEEK(cgroup, ascent->cgroup, self.parent);
	return !ascent->cgroup;
}

/* Fills in the mark that a task would get in a cgroup. Returns its slot, or 0. */
__noinline __u32 describe_mark(__u64 task, __u64 cgroup, struct mark *mark)
{
	struct ascent ascent = {.cgroup = cgroup};

	FORGET_FROM(ascent, child_name);
	bpf_loop(MAX_DEPTH, ascend, &ascent, 0);
	if (!mark || !ascent.slot)
		return 0;
	mark->identity = ascent.slot;
	mark->mount_namespace = mount_namespace_of(task);
	mark->namespace_id = mount_namespace_id(mark->mount_namespace);
	if (ascent.child_name)
		bpf_probe_read_kernel_str(mark->step, sizeof(mark->step), (char *)ascent.child_name + sizeof("step"));
	return ascent.slot;
}

static long seek_init(__u32 index, __u64 *task)
{
	if (PEEK(task_struct, *task, tgid) <= 1)
		return 1;
	*task = PEEK(task_struct, *task, real_parent);
	return 0;
}

/* The proof also notes PID 1's mount namespace, which names files for tasks that Slurm gave none. */
static __always_inline int answer_probe(struct krsi_node *state)
{
	__u64 task = bpf_get_current_task();

	bpf_loop(MAX_DEPTH, seek_init, &task, 0);
	state->host_namespace = mount_namespace_of(task);
	state->host_namespace_id = mount_namespace_id(state->host_namespace);
	return -KRSI_PROBE_ERROR;
}

SEC("lsm/task_fix_setuid")
int BPF_PROG(krsi_setuid, struct cred *new)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct krsi_node *state = entry_at(&node, 0);
	__u64 address = bpf_get_current_task();
	__u32 identity = marked_identity(address);
	struct krsi_binding *binding;
	struct mark mark = {};

	if (state && state->probing && new->suid.val == KRSI_PROBE_UID)
		return answer_probe(state);
	if (identity & FILES_ONLY)
		remove_mark(address, identity);
	else if (identity)
		return 0;

	/* glibc changes the uid of every thread, but only slurmstepd's first opens files for the user. */
	if (!new->uid.val && (!new->fsuid.val || task->pid != task->tgid))
		return 0;
	binding = entry_at(&bindings, describe_mark(address, address_of(task->cgroups->dfl_cgrp), &mark));
	if (!binding || !mark.identity)
		return 0;
	if (binding->head.barred && new->uid.val)
		return -EPERM;

	if (new->uid.val)
		binding->head.namespace_id = mark.namespace_id;
	else
		mark.identity |= FILES_ONLY;
	return add_mark(address, &mark) ? 0 : -EAGAIN;
}

SEC("lsm/task_alloc")
int BPF_PROG(krsi_fork, struct task_struct *child)
{
	__u64 parent = bpf_get_current_task();
	struct mark *mark;

	if (!marked_identity(parent))
		return 0;
	mark = mark_of(parent);
	return mark && add_mark(address_of(child), mark) ? 0 : -EAGAIN;
}

SEC("lsm/task_free")
int BPF_PROG(krsi_task_free, struct task_struct *task)
{
	__u32 identity = marked_identity(address_of(task));
	struct krsi_node *state = entry_at(&node, 0);

	if (identity)
		remove_mark(address_of(task), identity);
	if (state && state->logger_pid == task->pid)
		state->logger_pid = 0;
	return 0;
}

struct arrival {
	struct mark mark;
	__u64 head, link;
};

static long mark_thread(__u32 index, struct arrival *arrival)
{
	arrival->link = PEEK(list_head, arrival->link, next);
	if (!arrival->link || arrival->link == arrival->head)
		return 1;
	add_mark(arrival->link - OFFSET(task_struct, thread_node), &arrival->mark);
	return 0;
}

/* Root moved a user's process into a cgroup. Watching for that keeps cgroups off every other hook's path. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(krsi_arrival, struct cgroup *cgroup, const char *path, struct task_struct *task, bool all_threads)
{
	struct arrival arrival = {};

	if (cgroup->root->hierarchy_id || !task->real_cred->uid.val ||
	    !describe_mark(address_of(task), address_of(cgroup), &arrival.mark))
		return 0;
	add_mark(address_of(task), &arrival.mark);
	arrival.head = arrival.link = address_of(task->signal) + OFFSET(signal_struct, thread_head);
	if (all_threads)
		bpf_loop(MAX_THREADS, mark_thread, &arrival, 0);
	return 0;
}
