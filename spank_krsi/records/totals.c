/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/totals.h"

#include <fcntl.h>

#include "util/files.h"

#define TOTALS_FILE RUN_DIR "/totals.json"
#define ALERTS_FILE RUN_DIR "/alert-totals.json" /* these could outgrow a page */
#define PAGE_SIZE 4096

struct totals totals_read(void)
{
	const json_t *state = read_state(TOTALS_FILE), *denied = json_object_get(state, verdicts[KRSI_DENY].action),
		     *audited = json_object_get(state, verdicts[KRSI_AUDIT].action);
	struct totals totals = {.undetailed = get_number(state, "undetailed"),
				.lost_reports = get_number(state, "lost_reports"),
				.refused_jobs = get_number(state, "refused_jobs"),
				.jobs_with_gaps = get_number(state, "jobs_with_gaps"),
				.line_fallbacks = get_number(state, "line_fallbacks"),
				.profile_fallbacks = get_number(state, "profile_fallbacks"),
				.alerts = json_object_get(read_state(ALERTS_FILE), "rules")};

	FOR_EACH_OP(op, KRSI_ALL_OPS)
		totals.by_op[op] = (struct counts){get_number(denied, operations[op].name),
						   get_number(audited, operations[op].name)};
	return totals;
}

bool totals_save(const struct totals *totals)
{
	CLOSED int file = open(TOTALS_FILE, O_WRONLY | O_CLOEXEC);
	json_t *state = totals_json(totals);
	const char *page;

	json_object_del(state, "alerts");
	if (totals->alerts && !json_equal(totals->alerts, json_object_get(read_state(ALERTS_FILE), "rules")))
		write_state(ALERTS_FILE, json_pack("{sO}", "rules", totals->alerts), 0644);
	if (file < 0)
		return write_state(TOTALS_FILE, state, 0644);
	/* One write to one page is whole, even if we are killed. */
	set_number(state, "v", STATE_VERSION);
	page = format("%-*s\n", PAGE_SIZE - 1, json_line(state));
	return write_all(file, page, strlen(page));
}

void totals_reserve(void)
{
	if (!exists(TOTALS_FILE))
		totals_save(&(struct totals){0});
}

void totals_add(struct totals *totals, const struct reading *reading)
{
	counted_rules matched = reading_matched(reading);

	FOR_EACH(rule, matched) {
		struct counts *counts = &totals->by_op[rule->op];

		*(rule->verdict == KRSI_DENY ? &counts->denied : &counts->audited) += (int64_t)rule->count;
	}
	FOR_EACH(generation, reading->generations)
		FOR_EACH(rule, generation->rules)
			if (rule->alerts)
				add_number(totals->alerts = totals->alerts ?: json_object(), rule->id,
					   (json_int_t)rule->count);
	totals->undetailed += reading_undetailed(reading);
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
	if (totals->lost_reports)
		set_number(object, "lost_reports", totals->lost_reports);
	if (totals->refused_jobs)
		set_number(object, "refused_jobs", totals->refused_jobs);
	if (totals->jobs_with_gaps)
		set_number(object, "jobs_with_gaps", totals->jobs_with_gaps);
	if (totals->line_fallbacks)
		set_number(object, "line_fallbacks", totals->line_fallbacks);
	if (totals->profile_fallbacks)
		set_number(object, "profile_fallbacks", totals->profile_fallbacks);
	json_object_set(object, "alerts", totals->alerts);
	return object;
}
