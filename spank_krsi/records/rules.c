/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/rules.h"

#include <inttypes.h>

static const char *rules_file(const struct job *job, uint32_t generation)
{
	return job_file(job, generation == 1 ? "rules.json" : format("rules.%" PRIu32 ".json", generation));
}

void rule_fill(json_t *record, const struct counted_rule *rule)
{
	set_text(record, "action", verdicts[rule->verdict].action);
	set_text(record, "op", operations[rule->op].name);
	set_text(record, "profile", rule->profile);
	set_text(record, "rule", rule->id);
	if (rule->verdict == KRSI_WOULD_DENY)
		set_flag(record, "would_deny", true);
	if (rule->is_routine)
		set_flag(record, "routine", true);
	if (rule->alerts)
		set_flag(record, "alert", true);
}

json_int_t routine_part(const json_t *record)
{
	json_int_t part = get_number(record, get_flag(record, "routine") ? "count" : "routine");

	return part > 0 ? part : 0;
}

enum krsi_verdict verdict_of(const json_t *record)
{
	if (same(get_text(record, "action"), verdicts[KRSI_DENY].action))
		return KRSI_DENY;
	return get_flag(record, "would_deny") ? KRSI_WOULD_DENY : KRSI_AUDIT;
}

json_t *rules_json(counted_rules rules)
{
	json_t *array = json_array();

	FOR_EACH(rule, rules) {
		json_t *object = json_object();

		if (rule->verdict != KRSI_ALLOW) {
			rule_fill(object, rule);
			set_text(object, "hint", rule->hint);
		}
		if (rule->count)
			set_number(object, "count", (json_int_t)rule->count);
		if (rule->routine_count)
			set_number(object, "routine", (json_int_t)rule->routine_count);
		json_array_append_new(array, object);
	}
	return array;
}

bool rules_save(const struct job *job, uint32_t number, const struct generation *generation)
{
	json_t *state = json_pack("{so sb}", "rules", rules_json(generation->rules), "final", generation->is_final);

	FOR_EACH(rule, generation->rules)
		if (rule->profile && !get_text(get_or_add(state, "digests"), rule->profile))
			set_text(get_or_add(state, "digests"), rule->profile, rule->sha256);
	json_object_set(state, "change", generation->change);
	return write_state(rules_file(job, number), state, 0600);
}

bool rules_load(const struct job *job, uint32_t number, struct generation *generation)
{
	const json_t *state = read_state(rules_file(job, number));
	json_t *object;
	size_t index;

	*generation =
		(struct generation){.change = json_object_get(state, "change"), .is_final = get_flag(state, "final")};
	json_array_foreach(json_object_get(state, "rules"), index, object) {
		const char *name = get_text(object, "op"), *profile = get_text(object, "profile");
		int op = name ? find_operation(name) : 0;

		if (op < 0)
			return fail_within("%s", rules_file(job, number));
		APPEND(generation->rules,
		       {name ? verdict_of(object) : KRSI_ALLOW, op, profile, get_text(object, "rule"),
			get_text(object, "hint"), (uint64_t)get_number(object, "count"),
			.is_routine = get_flag(object, "routine"), .alerts = get_flag(object, "alert"),
			.sha256 = get_text(json_object_get(state, "digests"), profile)});
	}
	return state;
}
