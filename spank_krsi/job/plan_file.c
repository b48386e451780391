/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/plan_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "build_id.h"
#include "enforce/manifests.h"
#include "util/files.h"

static const char *path_of(const struct job *job, uint32_t generation)
{
	return job_file(job, format("plan.%" PRIu32 ".json", generation));
}

/* In base64, since a name needn't be UTF-8, and every job's prolog pays for each JSON value. */
static void set_list(json_t *object, const char *key, const void *items, size_t size)
{
	if (size)
		set_text(object, key, to_base64(items, size));
}

static void *get_list(const json_t *object, const char *key, size_t item_size, size_t *count)
{
	void *items = from_base64(get_text_or(object, key, ""), count);

	*count = items ? *count / item_size : 0;
	return items;
}

static void set_names(json_t *object, const char *key, strings names)
{
	size_t size = 0;
	char *bytes, *end;

	FOR_EACH(name, names)
		size += strlen(*name) + 1;
	end = bytes = allocate(size + 1);
	FOR_EACH(name, names)
		end = stpcpy(end, *name) + 1;
	set_list(object, key, bytes, size);
}

static strings get_names(const json_t *object, const char *key)
{
	size_t size;
	const char *bytes = get_list(object, key, 1, &size);
	strings names = {0};

	for (size_t at = 0; at < size; at += strlen(bytes + at) + 1)
		APPEND(names, bytes + at);
	return names;
}

struct stored_endpoint {
	uint64_t high, low;
	uint16_t version, length, first_port, last_port;
};

static int compare_stored(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct stored_endpoint));
}

/* In order, since DNS answers in any. */
static void set_endpoints(json_t *object, const char *key, endpoints list)
{
	LIST(struct stored_endpoint) stored = {0};

	FOR_EACH(one, list)
		APPEND(stored, {one->network.high, one->network.low, (uint16_t)one->network.version,
				(uint16_t)one->network.length, one->ports.first, one->ports.last});
	if (stored.count)
		qsort(stored.items, stored.count, sizeof(*stored.items), compare_stored);
	set_list(object, key, stored.items, stored.count * sizeof(*stored.items));
}

static endpoints get_endpoints(const json_t *object, const char *key)
{
	LIST(struct stored_endpoint) stored;
	endpoints list = {0};

	stored.items = get_list(object, key, sizeof(*stored.items), &stored.count);
	FOR_EACH(one, stored)
		APPEND(list, {{one->version, one->length, one->high, one->low}, {one->first_port, one->last_port}});
	return list;
}

static bool is_resolved(enum selector_id id)
{
	return selectors[id].kind == TAKES_PATHS || selectors[id].kind == TAKES_ENDPOINTS;
}

/* Of the rule as written, only what compiling and counting need. */
static json_t *rule_to_json(const struct resolved_rule *resolved)
{
	const struct rule *rule = resolved->rule;
	json_t *object = json_pack("{s[iiiibbbbb]}", "is", (int)rule->ops, rule->error, resolved->verdict,
				   resolved->flags, resolved->is_enforced, resolved->is_batch_script,
				   resolved->is_for_links, resolved->has_target, resolved->has_sources);

	set_text(object, "id", rule->id);
	set_text(object, "hint", rule->hint);
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (rule->values[id].count && !is_resolved(id))
			set_strings(object, selectors[id].key, rule->values[id]);
	set_names(object, "paths", resolved->paths);
	set_names(object, "programs", resolved->programs);
	set_endpoints(object, "endpoints", resolved->endpoints);
	set_endpoints(object, "sources", resolved->sources);
	return object;
}

static struct resolved_rule rule_from_json(const json_t *object)
{
	struct rule *rule = allocate(sizeof(*rule));
	int ops = 0, verdict = 0, flags = 0, is[5] = {0};

	json_unpack(json_object_get(object, "is"), "[iiiibbbbb]", &ops, &rule->error, &verdict, &flags, &is[0], &is[1],
		    &is[2], &is[3], &is[4]);
	rule->ops = (krsi_op_set)ops;
	rule->id = get_text(object, "id");
	rule->hint = get_text(object, "hint");
	for (int id = 0; id < SELECTOR_COUNT; id++)
		rule->values[id] = get_strings(object, selectors[id].key);
	return (struct resolved_rule){.rule = rule,
				      .verdict = verdict,
				      .flags = (uint8_t)flags,
				      .is_enforced = is[0],
				      .is_batch_script = is[1],
				      .is_for_links = is[2],
				      .has_target = is[3],
				      .has_sources = is[4],
				      .paths = get_names(object, "paths"),
				      .programs = get_names(object, "programs"),
				      .endpoints = get_endpoints(object, "endpoints"),
				      .sources = get_endpoints(object, "sources")};
}

static json_t *profile_to_json(const struct prepared_profile *prepared)
{
	const struct resolved_profile *resolved = &prepared->resolved;
	const struct neighbours *neighbours = &resolved->neighbours;
	const struct chosen *chosen = &prepared->chosen;
	json_t *rules = json_array(), *object = json_array_get(selection_json((selection){(void *)chosen, 1}), 0);
	LIST(struct krsi_manifest) identities = {0};

	json_object_set_new(object, "is",
			    json_pack("[bbbbbbII]", chosen->forced_audit, chosen->is_required, chosen->is_also_chosen,
				      chosen->is_quarantine, resolved->uses_scratch, neighbours->vouches,
				      (json_int_t)neighbours->job, (json_int_t)neighbours->slurm_uid));
	FOR_EACH(rule, resolved->rules)
		json_array_append_new(rules, rule_to_json(rule));
	json_object_set_new(object, "rules", rules);
	FOR_EACH(manifest, prepared->manifests)
		APPEND(identities, manifest_description(manifest));
	set_list(object, "identities", identities.items, identities.count * sizeof(*identities.items));
	set_names(object, "manifests", resolved->manifests);
	set_names(object, "edits", resolved->edits);
	set_strings(object, "warnings", resolved->warnings);
	for (int kind = 0; kind < HOST_KINDS; kind++)
		set_endpoints(object, format("hosts%d", kind), neighbours->hosts[kind]);
	return object;
}

static struct prepared_profile profile_from_json(json_t *object)
{
	struct prepared_profile prepared = {.chosen = selection_from_json(json_pack("[O]", object)).items[0]};
	struct resolved_profile *resolved = &prepared.resolved;
	LIST(struct krsi_manifest) identities;
	json_int_t job = 0, slurm_uid = 0;
	int is[6] = {0};
	json_t *rule;
	size_t index;

	json_unpack(json_object_get(object, "is"), "[bbbbbbII]", &is[0], &is[1], &is[2], &is[3], &is[4], &is[5], &job,
		    &slurm_uid);
	prepared.chosen.forced_audit = is[0];
	prepared.chosen.is_required = is[1];
	prepared.chosen.is_also_chosen = is[2];
	prepared.chosen.is_quarantine = is[3];
	*resolved = (struct resolved_profile){
		.profile = {.name = prepared.chosen.name, .file = prepared.chosen.name},
		.manifests = get_names(object, "manifests"),
		.warnings = get_strings(object, "warnings"),
		.edits = get_names(object, "edits"),
		.uses_scratch = is[4],
		.neighbours = {.vouches = is[5], .job = (uint32_t)job, .slurm_uid = (uid_t)slurm_uid}};
	json_array_foreach(json_object_get(object, "rules"), index, rule)
		APPEND(resolved->rules, rule_from_json(rule));
	identities.items = get_list(object, "identities", sizeof(*identities.items), &identities.count);
	FOR_EACH(identity, identities) {
		struct manifest manifest = {.count = identity->count};

		memcpy(&manifest.identity, &identity->identity, sizeof(manifest.identity));
		APPEND(prepared.manifests, manifest);
	}
	for (int kind = 0; kind < HOST_KINDS; kind++)
		resolved->neighbours.hosts[kind] = get_endpoints(object, format("hosts%d", kind));
	return prepared;
}

static json_t *profiles_to_json(prepared_profiles prepared)
{
	json_t *array = json_array();

	FOR_EACH(one, prepared)
		json_array_append_new(array, profile_to_json(one));
	return array;
}

bool plan_file_save(const struct job *job, uint32_t generation, prepared_profiles prepared)
{
	return write_state(path_of(job, generation),
			   json_pack("{ss so}", "tables", TABLES_ID, "profiles", profiles_to_json(prepared)), 0600);
}

void plan_file_remove(const struct job *job, uint32_t generation)
{
	unlink(path_of(job, generation));
}

bool plan_file_load(const struct job *job, uint32_t generation, prepared_profiles *prepared)
{
	const json_t *state = read_state(path_of(job, generation));
	json_t *object;
	size_t index;

	*prepared = (prepared_profiles){0};
	if (state && !same(get_text(state, "tables"), TABLES_ID))
		return fail("another release put its policy in force, and only that one can change it");
	json_array_foreach(json_object_get(state, "profiles"), index, object)
		APPEND(*prepared, profile_from_json(object));
	return state;
}

bool prepared_alike(prepared_profiles a, prepared_profiles b)
{
	return json_equal(profiles_to_json(a), profiles_to_json(b));
}
