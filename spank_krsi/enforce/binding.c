#include "enforce/binding.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

#include "util/files.h"

uint32_t binding_find(const struct build *build, uint64_t id)
{
	for (uint32_t slot = 1; id && build->node && slot <= KRSI_MAX_BINDINGS; slot++)
		if (build_slot(build, slot)->head.id == id)
			return slot;
	return 0;
}

static bool add_maps(const struct build *build, uint32_t slot, const struct table *table)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	CLOSED int events = bpf_map_create(BPF_MAP_TYPE_HASH, "krsi_events", sizeof(uint64_t),
					   sizeof(struct krsi_event), KRSI_MAX_EVENTS, &options);

	return build_set_inner_map(build, "events", slot, events) &&
	       build_set_inner_array(build, "tables", slot, table->cells.items, sizeof(union krsi_cell),
				     table->cells.count);
}

uint32_t binding_create(const struct build *build, const struct krsi_binding_head *head, const struct table *table)
{
	for (uint32_t slot = 1; slot <= KRSI_MAX_BINDINGS; slot++) {
		struct krsi_binding *binding = build_slot(build, slot);

		if (binding->head.id || binding->head.tasks)
			continue;
		*binding = (struct krsi_binding){.head = *head};
		binding->head.namespace_id = build->node->host_namespace_id;
		if (table && !add_maps(build, slot, table)) {
			const char *reason = format("%s", last_error());

			binding_free(build, slot);
			return fail("%s", reason);
		}
		if (table)
			binding->policy = table->policy;
		return slot;
	}
	return fail("this node already has the limit of %d confined jobs", KRSI_MAX_BINDINGS);
}

static bool add_entry(const struct build *build, const char *name, const void *key, uint32_t slot)
{
	CLOSED int map = build_map(build, name);
	uint32_t holder;

	if (map >= 0 && bpf_map_lookup_elem(map, key, &holder) == 0 && holder != KRSI_EXEMPT_SLOT)
		return holder == slot || slot == KRSI_EXEMPT_SLOT || fail("it is already bound to another policy");
	return (map >= 0 && bpf_map_update_elem(map, key, &slot, BPF_ANY) == 0) ||
	       fail("the kernel refused an entry in %s: %m", name);
}

bool binding_add_cgroup(const struct build *build, uint32_t slot, uint64_t cgroup_id)
{
	return add_entry(build, "cgroups", &cgroup_id, slot);
}

static void count_user_bindings(const struct build *build)
{
	uint32_t count = 0;

	FOR_EACH_SLOT(slot, build)
	count += build_slot(build, slot)->head.by_user;
	build->node->user_bindings = count;
}

bool binding_add_user(const struct build *build, uint32_t slot, uint32_t uid)
{
	count_user_bindings(build);
	return add_entry(build, "users", &uid, slot);
}

bool binding_add_everyone(const struct build *build, uint32_t slot, const uint32_t *spared, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!add_entry(build, "users", &spared[i], KRSI_EXEMPT_SLOT))
			return false;
	build->node->everyone_slot = slot;
	count_user_bindings(build);
	return true;
}

typedef LIST(uint64_t) keys;

/* A key of four bytes is in the first half of its element. */
static keys keys_of(int map)
{
	keys found = {0};
	uint64_t key = 0;

	for (const void *previous = NULL; bpf_map_get_next_key(map, previous, &key) == 0; previous = &key)
		APPEND(found, key);
	return found;
}

static void delete_entries(const struct build *build, const char *name, const void *value, size_t size)
{
	CLOSED int map = build_map(build, name);
	keys all = keys_of(map);
	uint64_t held;

	FOR_EACH(key, all)
		if (bpf_map_lookup_elem(map, key, &held) == 0 && memcmp(&held, value, size) == 0)
			bpf_map_delete_elem(map, key);
}

void binding_close(const struct build *build, uint32_t slot)
{
	struct krsi_binding_head *head = &build_slot(build, slot)->head;

	delete_entries(build, head->by_user ? "users" : "cgroups", &slot, sizeof(slot));
	if (build->node->everyone_slot == slot) {
		build->node->everyone_slot = 0;
		delete_entries(build, "users", &(uint32_t){KRSI_EXEMPT_SLOT}, sizeof(uint32_t));
	}
}

static void delete_inner_map(const struct build *build, const char *name, uint32_t index)
{
	CLOSED int outer = build_map(build, name);

	bpf_map_delete_elem(outer, &index);
}

void binding_free(const struct build *build, uint32_t slot)
{
	struct krsi_binding *binding = build_slot(build, slot);

	binding->head.needs = 0;
	memset(&binding->policy, 0, build->binding_size - offsetof(struct krsi_binding, policy));
	delete_inner_map(build, "tables", slot);
	delete_inner_map(build, "events", slot);
	delete_entries(build, "file_owners", &slot, sizeof(slot));
	delete_entries(build, "ipc_makers", &binding->head.id, sizeof(binding->head.id));
	for (size_t i = 0; i < COUNT_OF(build->node->spilled_owners); i++)
		if (build->node->spilled_owners[i] == slot)
			build->node->spilled_owners[i] = 0;
	binding->head.id = 0;
	count_user_bindings(build);
}

static int compare_times(const void *first, const void *second)
{
	uint64_t a = ((const struct folded_event *)first)->event.boot_time,
		 b = ((const struct folded_event *)second)->event.boot_time;

	return (a > b) - (a < b);
}

bool binding_read(const struct build *build, uint32_t slot, size_t rule_count, struct evidence *evidence)
{
	CLOSED int events = build_inner_map(build, "events", slot);
	CLOSED int table = build_inner_map(build, "tables", slot);
	keys all = keys_of(events);
	struct folded_event folded;

	*evidence = (struct evidence){.counts = allocate((rule_count + KRSI_CELL_WORDS) * sizeof(uint64_t))};
	if (events < 0 || table < 0)
		return fail("the job's maps are gone");
	FOR_EACH(key, all) {
		folded.key = *key;
		if (bpf_map_lookup_elem(events, key, &folded.event) == 0 && folded.event.boot_time &&
		    folded.event.count && folded.event.rule < rule_count && folded.event.op < KRSI_OP_COUNT)
			APPEND(evidence->events, folded);
	}
	if (evidence->events.count)
		qsort(evidence->events.items, evidence->events.count, sizeof(folded), compare_times);
	for (uint32_t cell = 0; (size_t)cell * KRSI_CELL_WORDS < rule_count; cell++)
		if (bpf_map_lookup_elem(table, &cell, evidence->counts + (size_t)cell * KRSI_CELL_WORDS) < 0)
			return fail("can't read the job's counts: %m");
	return true;
}

int manifest_share(const struct build *build, const struct krsi_manifest *manifest, const void *digests)
{
	CLOSED int descriptions = build_map(build, "manifests");
	uint32_t free_slot = KRSI_MAX_MANIFESTS;
	struct krsi_manifest held;

	for (uint32_t slot = 0; slot < KRSI_MAX_MANIFESTS && bpf_map_lookup_elem(descriptions, &slot, &held) == 0;
	     slot++) {
		if (memcmp(&held, manifest, sizeof(held)) == 0)
			return (int)slot;
		if (!held.count && free_slot == KRSI_MAX_MANIFESTS)
			free_slot = slot;
	}
	if (free_slot == KRSI_MAX_MANIFESTS)
		set_error("this node's jobs already use the limit of %d manifests", KRSI_MAX_MANIFESTS);
	else if (build_set_inner_array(build, "digests", free_slot, digests, sizeof(struct krsi_digest),
				       manifest->count) &&
		 bpf_map_update_elem(descriptions, &free_slot, manifest, BPF_ANY) == 0)
		return (int)free_slot;
	return -1;
}

void manifests_trim(const struct build *build)
{
	CLOSED int descriptions = build_map(build, "manifests");
	struct krsi_manifest held;
	uint64_t used = 0;

	/* Another build's policies may be laid out otherwise. Its manifests go when it does. */
	if (!same(build->id, this_build))
		return;
	FOR_EACH_SLOT(slot, build)
	{
		const struct krsi_policy *policy = &build_slot(build, slot)->policy;

		for (uint32_t i = 0; i < policy->manifest_count; i++)
			used |= KRSI_BIT(policy->manifests[i]);
	}
	for (uint32_t slot = 0; slot < KRSI_MAX_MANIFESTS; slot++) {
		if (!(used & KRSI_BIT(slot)) && bpf_map_lookup_elem(descriptions, &slot, &held) == 0 && held.count) {
			bpf_map_update_elem(descriptions, &slot, &(struct krsi_manifest){0}, BPF_ANY);
			delete_inner_map(build, "digests", slot);
		}
	}
}
