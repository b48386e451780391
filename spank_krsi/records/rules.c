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

bool rules_save(const struct job *job, uint32_t generation, counted_rules rules, bool is_final)
{
	return write_state(rules_file(job, generation),
			   json_pack("{so sb}", "rules", rules_json(rules), "final", is_final), 0600);
}

bool rules_load(const struct job *job, uint32_t generation, counted_rules *rules, bool *is_final)
{
	const json_t *state = read_state(rules_file(job, generation));
	json_t *object;
	size_t index;

	*rules = (counted_rules){0};
	*is_final = get_flag(state, "final");
	json_array_foreach(json_object_get(state, "rules"), index, object) {
		const char *name = get_text(object, "op");
		int op = name ? find_operation(name) : 0;

		if (op < 0)
			return fail_within("%s", rules_file(job, generation));
		APPEND(*rules, {name ? verdict_of(object) : KRSI_ALLOW, op, get_text(object, "profile"),
				get_text(object, "rule"), get_text(object, "hint"),
				(uint64_t)get_number(object, "count"), .is_routine = get_flag(object, "routine")});
	}
	return state;
}
