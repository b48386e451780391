/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The few lines that end a job's output when its policy denied or audited something that is not routine. */
#include <inttypes.h>

#include "job/step.h"
#include "records/collect.h"
#include "records/limits.h"
#include "records/tally.h"

#define MAX_DETAILS 5

static const char *headline(const struct job *job, struct counts counts)
{
	const char *what = format("denied %" PRId64 " operation%s", counts.denied, plural(counts.denied));

	if (!counts.denied)
		what = format("denied nothing and audited %" PRId64 " operation%s", counts.audited,
			      plural(counts.audited));
	else if (counts.audited)
		what = format("%s and audited %" PRId64, what, counts.audited);
	return format("%s %s on %s (see: krsi why %" PRId64 ")",
		      job->profiles.count && !job->is_quarantined ? format("policy %s", selection_names(job->profiles))
								  : "quarantine",
		      what, job->node, job->id);
}

strings summary_lines(const struct job *job, const char *step, struct counts before, bool with_details)
{
	json_t *folded = json_object(), *events, *event;
	struct reading reading;
	strings lines = {0};
	struct counts counts;
	int64_t detailed = 0;
	size_t index;

	if (!reading_take_now(&reading, job))
		return lines;
	if (with_details)
		lines = limit_warnings(reading.limit_hits);
	if (with_details && reading.missing_details)
		APPEND(lines, missing_names_warning(reading.missing_details));
	FOR_EACH(item, reading.events) {
		event = json_object();
		fill_event(reading_rule_of(&reading, &item->event), item, event);
		set_number(event, "count", (json_int_t)item->event.count);
		set_text(event, "hint", reading_rule_of(&reading, &item->event)->hint);
		if (get_flag(event, "routine"))
			continue;
		detailed += (int64_t)item->event.count;
		/* A caller that was refused is no step's, and so every step's. */
		if (!step || same(split(get_text_or(event, "step", step), '+').items[0], step))
			fold_event(folded, event);
	}
	counts = (struct counts){reading.notable.denied - before.denied, reading.notable.audited - before.audited};
	/* What was counted while this step ran may all be another step's. */
	if (!(counts.denied + counts.audited) ||
	    (!json_object_size(folded) && detailed == reading.notable.denied + reading.notable.audited))
		return lines;

	APPEND(lines, headline(job, counts));
	events = with_details ? sorted_values(folded, compare_by_weight) : NULL;
	json_array_foreach(events, index, event)
		if (index < MAX_DETAILS)
			APPEND(lines,
			       format("  %lld x %s (rule %s%s)", get_number(event, "count"), get_text(event, "what"),
				      get_text(event, "rule"), verdict_of(event) == KRSI_DENY ? "" : ", audited"));
	if (json_array_size(events) > MAX_DETAILS)
		APPEND(lines, format("  and %zu more", json_array_size(events) - MAX_DETAILS));
	if ((event = json_array_get(events, 0)) && verdict_of(event) == KRSI_DENY && get_text(event, "hint"))
		APPEND(lines, format("  Hint: %s", get_text(event, "hint")));
	return lines;
}
