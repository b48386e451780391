/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/reading.h"

#include <sys/param.h>

#include "enforce/binding.h"

bool read_generation(const struct job *job, const struct pinned *pinned, uint32_t slot, uint32_t number,
		     struct generation *generation)
{
	const uint64_t *counts;

	if (!rules_load(job, number, generation) || generation->is_final)
		return generation->is_final;
	/* Its counts are saved before the kernel forgets them, which may have been just now. */
	if (!(counts = evidence_counts(pinned, slot, number, generation->rules.count)))
		return rules_load(job, number, generation) && generation->is_final;
	FOR_EACH(rule, generation->rules)
		rule->count = *counts++;
	return true;
}

static void add_count(struct counts *counts, const struct counted_rule *rule)
{
	*(rule->verdict == KRSI_DENY ? &counts->denied : &counts->audited) += (int64_t)rule->count;
}

bool reading_take(struct reading *reading, const struct job *job, const struct pinned *pinned)
{
	uint32_t slot = binding_find(pinned, (uint64_t)job->binding), newest;
	folded_events events;

	*reading = (struct reading){0};
	if (!slot)
		return fail("the job's binding is no longer in the kernel");
	if (!evidence_events(pinned, slot, &events))
		return false;
	reading->details = details_totals(job);
	reading->waiting_details = MAX(0, evidence_waiting_details(pinned, slot));
	reading->missing_details =
		pinned_binding(pinned, slot) ? (int64_t)pinned_binding(pinned, slot)->missing_details : 0;
	if (!(newest = evidence_generation(pinned, slot)))
		return fail("the job's binding has no policy");
	for (int table = 0; pinned_binding(pinned, slot) && table < KRSI_SHARED_TABLES; table++)
		reading->limit_hits[table] = pinned_binding(pinned, slot)->shares[table].limit_hits;
	for (uint32_t number = 1; number <= newest; number++) {
		struct generation generation;

		if (!read_generation(job, pinned, slot, number, &generation))
			return false;
		FOR_EACH(rule, generation.rules) {
			add_count(&reading->counts, rule);
			add_count(rule->is_routine ? &reading->routine : &reading->notable, rule);
		}
		APPEND(reading->generations, generation);
	}
	FOR_EACH(folded, events) {
		const struct krsi_event *event = &folded->event;

		if (event->generation <= newest &&
		    event->rule < reading->generations.items[event->generation - 1].rules.count) {
			APPEND(reading->events, *folded);
			reading->detailed += (int64_t)event->count;
		}
	}
	return true;
}

bool reading_take_now(struct reading *reading, const struct job *job)
{
	PINNED struct pinned pinned;

	return pinned_open(&pinned, job->build_id) && reading_take(reading, job, &pinned);
}

int64_t reading_undetailed(const struct reading *reading)
{
	return MAX(0, reading->counts.denied + reading->counts.audited - reading->detailed - reading->details.checks);
}

const json_t *reading_last_change(const struct reading *reading)
{
	return reading->generations.count ? reading->generations.items[reading->generations.count - 1].change : NULL;
}

static struct counted_rule *sum_for(counted_rules *matched, const struct counted_rule *rule)
{
	FOR_EACH(known, *matched)
		if (known->verdict == rule->verdict && known->op == rule->op && same(known->id, rule->id) &&
		    same(known->profile, rule->profile))
			return known;
	APPEND(*matched, {rule->verdict, rule->op, rule->profile, rule->id, rule->hint, .count = 0});
	return &matched->items[matched->count - 1];
}

static void add_matched(counted_rules *matched, const struct counted_rule *rule)
{
	struct counted_rule *sum = sum_for(matched, rule);

	sum->count += rule->count;
	sum->alerts |= rule->alerts;
	sum->routine_count += rule->is_routine ? rule->count : 0;
}

counted_rules reading_matched(const struct reading *reading)
{
	counted_rules matched = {0};

	FOR_EACH(generation, reading->generations)
		FOR_EACH(rule, generation->rules)
			if (rule->count)
				add_matched(&matched, rule);
	return matched;
}

const struct counted_rule *reading_rule_of(const struct reading *reading, const struct krsi_event *event)
{
	return &reading->generations.items[event->generation - 1].rules.items[event->rule];
}
