/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/totals.h"

#define TOTALS_FILE RUN_DIR "/totals.json"

struct totals totals_read(void)
{
	const json_t *state = read_state(TOTALS_FILE), *denied = json_object_get(state, verdicts[KRSI_DENY].action),
		     *audited = json_object_get(state, verdicts[KRSI_AUDIT].action);
	struct totals totals = {.undetailed = get_number(state, "undetailed")};

	FOR_EACH_OP(op, KRSI_ALL_OPS)
		totals.by_op[op] = (struct counts){get_number(denied, operations[op].name),
						   get_number(audited, operations[op].name)};
	return totals;
}

bool totals_save(const struct totals *totals)
{
	return write_state(TOTALS_FILE, totals_json(totals), 0644);
}

void totals_add(struct totals *totals, const struct reading *reading)
{
	counted_rules matched = reading_matched(reading);

	FOR_EACH(rule, matched) {
		struct counts *counts = &totals->by_op[rule->op];

		*(rule->verdict == KRSI_DENY ? &counts->denied : &counts->audited) += (int64_t)rule->count;
	}
	totals->undetailed += reading->counts.denied + reading->counts.audited - reading->detailed;
}

json_t *totals_json(const struct totals *totals)
{
	json_t *object = json_object();

	FOR_EACH_OP(op, KRSI_ALL_OPS) {
		const struct counts *counts = &totals->by_op[op];

		if (counts->denied)
			set_number(get_or_add(object, verdicts[KRSI_DENY].action), operations[op].name, counts->denied);
		if (counts->audited)
			set_number(get_or_add(object, verdicts[KRSI_AUDIT].action), operations[op].name,
				   counts->audited);
	}
	set_number(object, "undetailed", totals->undetailed);
	return object;
}
