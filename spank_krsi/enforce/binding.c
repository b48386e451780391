/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/binding.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "util/files.h"

#define BATCH_SIZE 4096

uint32_t binding_find(const struct pinned *pinned, uint64_t id)
{
	FOR_EACH_SLOT(slot, pinned)
		if (pinned_head(pinned, slot)->id == id)
			return slot;
	return 0;
}

uint32_t binding_open(struct pinned *pinned, const char *build_id, uint64_t id)
{
	if (!pinned_open(pinned, id ? build_id : NULL))
		return 0;
	return binding_find(pinned, id) ?: fail_as(ERROR_NOT_LOADED, "the job's binding is no longer in the kernel");
}

uint64_t binding_tasks(const struct pinned *pinned, uint32_t slot)
{
	return slot ? __atomic_load_n(&pinned_head(pinned, slot)->tasks, __ATOMIC_ACQUIRE) : 0;
}

uint32_t binding_create(const struct pinned *pinned, const struct krsi_binding_head *head)
{
	for (uint32_t slot = 1; slot <= KRSI_MAX_BINDINGS; slot++) {
		struct krsi_binding *binding = pinned_binding(pinned, slot);

		if (binding->head.id || binding->head.tasks)
			continue;
		*binding = (struct krsi_binding){.head = *head};
		binding->head.namespace_id = pinned->node->host_namespace_id;
		return slot;
	}
	return fail_as(ERROR_NO_SLOT, "this node already has the limit of %d confined jobs", KRSI_MAX_BINDINGS);
}

bool check_marks_have_room(const struct pinned *pinned)
{
	CLOSED int map = pinned->abi == FIRST_ABI ? -1 : pinned_map(pinned, "marks");
	uint64_t no_task = (uint64_t)getpid();

	if (map >= 0 && bpf_map_update_elem(map, &no_task, (char[KRSI_MARK_SIZE]){0}, BPF_ANY) < 0)
		return fail("this node's table of confined tasks is full (%d); submit the job again later",
			    KRSI_MAX_TASKS);
	bpf_map_delete_elem(map, &no_task);
	return true;
}

bool check_share_of_tasks(const struct pinned *pinned, uint32_t slot)
{
	return pinned->abi == FIRST_ABI || KRSI_HAS_ROOM_FOR_TASK(binding_tasks(pinned, slot), pinned->node->tasks) ||
	       fail("this node's table of confined tasks has no room for more of this job's: it has %ju of the %ju there, and the limit is %d",
		    (uintmax_t)binding_tasks(pinned, slot), (uintmax_t)pinned->node->tasks, KRSI_MAX_TASKS);
}

static bool add_entry(const struct pinned *pinned, const char *name, const void *key, uint32_t slot)
{
	CLOSED int map = pinned_map(pinned, name);
	uint32_t holder;

	if (map >= 0 && bpf_map_lookup_elem(map, key, &holder) == 0 && holder != KRSI_EXEMPT_SLOT)
		return holder == slot || slot == KRSI_EXEMPT_SLOT || fail("it is already bound to another policy");
	return (map >= 0 && bpf_map_update_elem(map, key, &slot, BPF_ANY) == 0) ||
	       fail("the kernel refused an entry in %s: %m", name);
}

bool binding_add_cgroup(const struct pinned *pinned, uint32_t slot, uint64_t cgroup_id)
{
	struct krsi_binding *binding = pinned_binding(pinned, slot);

	if (binding && binding->cgroup != cgroup_id) {
		binding_close(pinned, slot);
		binding->cgroup = cgroup_id;
	}
	return add_entry(pinned, "cgroups", &cgroup_id, slot);
}

bool binding_adopt_tasks(const struct pinned *pinned, uint32_t slot)
{
	size_t left = 0;

	pinned_binding(pinned, slot)->is_adopted = true;
	/* By execve(), a thread takes a pid that a pass may have left behind. Its process then has no other to do so.
	 */
	for (int pass = 0; pass < 2; pass++)
		if (!read_file(pin_path(pinned->build_id, LINK_PREFIX "adopt"), SIZE_MAX / 2, &left))
			return false;
	return !left || fail("%zu of its tasks are not bound, since this node's table of confined tasks is full (%d)",
			     left, KRSI_MAX_TASKS);
}

static void count_user_bindings(const struct pinned *pinned)
{
	uint32_t count = 0;

	FOR_EACH_SLOT(slot, pinned)
		count += pinned_head(pinned, slot)->by_user;
	pinned->node->user_bindings = count;
}

bool binding_add_user(const struct pinned *pinned, uint32_t slot, uint32_t uid)
{
	count_user_bindings(pinned);
	return add_entry(pinned, "users", &uid, slot);
}

bool binding_add_everyone(const struct pinned *pinned, uint32_t slot, const uint32_t *spared, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!add_entry(pinned, "users", &spared[i], KRSI_EXEMPT_SLOT))
			return false;
	pinned->node->everyone_slot = slot;
	count_user_bindings(pinned);
	return true;
}

map_keys keys_of(int map)
{
	map_keys found = {0};
	union map_key key = {0};

	for (const void *previous = NULL; bpf_map_get_next_key(map, previous, &key) == 0; previous = &key)
		APPEND(found, key);
	return found;
}

static void delete_if_held(int map, const void *key, const void *value, size_t size)
{
	uint64_t held;

	if (bpf_map_lookup_elem(map, key, &held) == 0 && memcmp(&held, value, size) == 0)
		bpf_map_delete_elem(map, key);
}

/*
 * In batches, because the other jobs' entries may be millions. And a walk begins again whenever the key that it has
 * reached is deleted, so with a call for each key a busy neighbour could keep it from ending.
 */
static void delete_entries(const struct pinned *pinned, const char *name, const void *value, size_t size)
{
	SCOPED_POOL;
	CLOSED int map = pinned_map(pinned, name);
	char *keys = allocate(BATCH_SIZE * sizeof(union map_key)), *values = allocate(BATCH_SIZE * size);
	struct bpf_map_info info = {0};
	union map_key cursor, *from = NULL;
	__u32 length = sizeof(info);
	map_keys held = {0};
	bool has_more = bpf_obj_get_info_by_fd(map, &info, &length) == 0 && info.key_size <= sizeof(cursor) &&
			info.value_size == size;

	while (has_more) {
		__u32 count = BATCH_SIZE;

		has_more = bpf_map_lookup_batch(map, from, &cursor, keys, values, &count, NULL) == 0 || errno == EINTR;
		if (!has_more && errno != ENOENT)
			break;
		from = count ? &cursor : from;
		for (size_t i = 0; i < count; i++) {
			if (memcmp(values + i * size, value, size) == 0) {
				APPEND(held, {0});
				memcpy(&held.items[held.count - 1], keys + i * info.key_size, info.key_size);
			}
		}
	}
	FOR_EACH(key, held)
		delete_if_held(map, key, value, size);
}

void binding_close(const struct pinned *pinned, uint32_t slot)
{
	struct krsi_binding_head *head = pinned_head(pinned, slot);
	struct krsi_binding *binding = pinned_binding(pinned, slot);

	if (binding && !head->by_user) {
		CLOSED int cgroups = pinned_map(pinned, "cgroups");

		binding->has_strays |= head->tasks > 0;
		delete_if_held(cgroups, &binding->cgroup, &slot, sizeof(slot));
	} else {
		delete_entries(pinned, head->by_user ? "users" : "cgroups", &slot, sizeof(slot));
	}
	if (pinned->node->everyone_slot == slot) {
		pinned->node->everyone_slot = 0;
		delete_entries(pinned, "users", &(uint32_t){KRSI_EXEMPT_SLOT}, sizeof(uint32_t));
	}
}

static bool holds_any(const struct krsi_binding *binding, enum krsi_shared_table which)
{
	return binding->shares[which].added != binding->shares[which].removed;
}

static void forget_objects(const struct pinned *pinned, uint32_t slot)
{
	const struct krsi_binding *binding = pinned_binding(pinned, slot);

	if (!binding || holds_any(binding, KRSI_FILE_OWNERS))
		delete_entries(pinned, "file_owners", &slot, sizeof(slot));
	if (binding && holds_any(binding, KRSI_IPC_MAKERS))
		delete_entries(pinned, "ipc_makers", &slot, sizeof(slot));
	if (binding && holds_any(binding, KRSI_OBJECT_MAKERS))
		delete_entries(pinned, "object_makers", &slot, sizeof(slot));
	if (binding)
		return;
	delete_entries(pinned, "ipc_makers", &pinned_head(pinned, slot)->id, sizeof(uint64_t));
	for (size_t i = 0; i < COUNT_OF(pinned->node->spilled_owners); i++)
		if (pinned->node->spilled_owners[i] == slot)
			pinned->node->spilled_owners[i] = 0;
}

void binding_free(const struct pinned *pinned, uint32_t slot)
{
	struct krsi_binding_head *head = pinned_head(pinned, slot);

	forget_objects(pinned, slot);
	if (pinned->abi != FIRST_ABI)
		pinned->node->vouching[slot / 64] &= ~KRSI_BIT(slot % 64);
	memset(head + 1, 0, pinned->binding_size - sizeof(*head));
	if (pinned->abi == FIRST_ABI)
		pinned_delete_map(pinned, "tables", slot);
	for (uint32_t parity = 0; pinned->abi != FIRST_ABI && parity < 2; parity++) {
		pinned_delete_map(pinned, "policies", KRSI_POLICY_INDEX(slot, parity));
		pinned_delete_map(pinned, "counters", KRSI_POLICY_INDEX(slot, parity));
	}
	if (pinned->abi != FIRST_ABI)
		pinned_delete_map(pinned, "events", KRSI_DETAILS_INDEX(slot));
	pinned_delete_map(pinned, "events", slot);
	head->id = 0;
	count_user_bindings(pinned);
}
