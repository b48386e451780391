/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/retrial.h"

#include "records/event.h"
#include "records/rules.h"
#include "site/choice.h"

static void add_doubt(struct retrial *trial, const char *doubt)
{
	USING_POOL(trial->pool);

	if (!contains(trial->doubts, doubt))
		APPEND(trial->doubts, format("%s", doubt));
}

static void add_difference(struct retrial *trial, json_t *difference, json_int_t count, const char *example)
{
	const char *key = json_line(difference);
	USING_POOL(trial->pool);

	if (!json_object_get(trial->differences, key)) {
		json_object_set_new(trial->differences, key, json_deep_copy(difference));
		set_text(json_object_get(trial->differences, key), "example", example);
	}
	add_number(json_object_get(trial->differences, key), "count", count);
}

static struct job_facts facts_of(const json_t *record, const struct site *site)
{
	const json_t *variables = json_object_get(record, "variables");

	/* The controller is not asked about a job that it has forgotten. */
	return (struct job_facts){.id = (uint64_t)get_number(record, "job"),
				  .uid = (uid_t)get_number(record, "uid"),
				  .user = get_text(record, "user"),
				  .account = get_text(record, "account"),
				  .node = get_text(record, "node"),
				  .node_list = get_text(record, "node"),
				  .workdir = get_text(record, "workdir"),
				  .home = get_text(variables, "home"),
				  .looked_up = get_text(variables, "home"),
				  .spool = get_text(variables, "spool"),
				  .scratch = get_text(variables, "scratch"),
				  .private_dirs = get_strings(variables, "private"),
				  .knows_private_dirs = json_object_get(variables, "private"),
				  .trusted_hosts = site->trusted_hosts};
}

static bool is_named(const struct chosen *chosen, const char *name)
{
	const char *base = chosen_base(chosen);

	return same(chosen->name, name) || same(base, name) || same(after_prefix(base, USERS_PREFIX), name);
}

/* The blocks that the job chose stay in front. */
static struct profile successor_of(const struct proposal *proposal, const struct chosen *chosen)
{
	const struct library *library = &proposal->history.archive->node.site.library;
	strings blocks = split(strchr(proposal->profile.name, *IN_FRONT_OF) ? "" : chosen->name, *IN_FRONT_OF);
	struct profile front = {.name = "blocks"}, whole = proposal->profile;

	if (!--blocks.count || !library_flatten(library, blocks, &front))
		return whole;
	FOR_EACH(rule, whole.rules)
		APPEND(front.rules, *rule);
	whole.rules = front.rules;
	return whole;
}

static void compare_environments(struct retrial *trial, const struct profile *old, const struct profile *new)
{
	json_t *before = environment_json(&old->environment), *after = environment_json(&new->environment);

	if (new->audit_mode != SET_ON && old->audit_mode != SET_ON &&before != after && !json_equal(before, after))
		add_doubt(trial, "the profile changes the job's environment");
}

static void choose_profiles(struct retrial *trial, struct proposal *proposal, selection had)
{
	const char *name = proposal->instead_of ?: proposal->profile.name;
	bool has_name = false;

	FOR_EACH(chosen, had)
		has_name |= is_named(chosen, name);
	trial->applies = has_name || !proposal->instead_of;
	trial->knows_old = true;
	if (!has_name)
		APPEND(trial->new, proposal->profile);
	FOR_EACH(chosen, had) {
		const struct profile *kept =
			trial->applies ? history_profile(&proposal->history, chosen, trial->job.uid) : NULL;
		bool is_replaced = has_name ? is_named(chosen, name) : !same(chosen->name, "quarantine");
		struct profile old = kept ? *kept : (struct profile){0};

		if (has_name && is_replaced)
			APPEND(trial->new, successor_of(proposal, chosen));
		if (!kept) {
			trial->knows_old = false;
			add_doubt(trial, format("the text of %s, as the job had it, was not kept", chosen->name));
			continue;
		}
		old.audit_mode = chosen->is_audit ? SET_ON : SET_OFF;
		APPEND(trial->old, old);
		if (is_replaced)
			compare_environments(trial, &old, &proposal->profile);
		else
			APPEND(trial->new, old);
	}
}

void retrial_begin(struct retrial *trial, struct proposal *proposal, const json_t *record)
{
	const struct node *node = &proposal->history.archive->node;
	strings spots;

	*trial = (struct retrial){.is_wide = get_number(record, "nodes") > 1 ||
					     strchr(get_text_or(record, "alias", ""), '+'),
				  .differences = json_object(),
				  .pool = pool_current(),
				  .conf = &node->conf,
				  .job = facts_of(record, &node->site),
				  .seen = json_object()};
	choose_profiles(trial, proposal, selection_from_json(json_object_get(record, "profiles")));
	if (!trial->applies)
		return;
	trial->changed = trial->knows_old ? changed_operations(trial->old, trial->new) : KRSI_ALL_OPS;
	if (!trial->job.account && profile_uses(&proposal->profile, "account", true) &&
	    proposal->profile.audit_mode != SET_ON)
		add_difference(trial, json_pack("{ss ss ss}", "op", "start", "was", "allow", "would_be", "deny"), 1,
			       "the job has no account");
	spots = trial->knows_old ? blind_spots(trial->old, &proposal->profile, trial->changed, &trial->job)
				 : (strings){0};
	FOR_EACH(spot, spots)
		add_doubt(trial, *spot);
}

/* Most jobs have no event that the change could touch, and so need no look-ups. */
static bool prepare(struct retrial *trial)
{
	USING_POOL(trial->pool);

	if (trial->is_prepared)
		return trial->is_judged;
	trial->is_prepared = true;
	trial->is_judged = (!trial->knows_old || judge_prepare(&trial->before, trial->old, &trial->job, trial->conf)) &&
			   judge_prepare(&trial->after, trial->new, &trial->job, trial->conf);
	if (!trial->is_judged)
		add_doubt(trial, format("its rules can't be worked out on this host: %s", last_error()));
	return trial->is_judged;
}

/* One operation has an event for each rule that recorded it. Returns whether this one's is the first for it. */
static bool is_first_witness(struct retrial *trial, const json_t *event, const char *what)
{
	const char *witness = format("%s %s", get_text_or(event, "profile", ""), get_text_or(event, "rule", ""));
	USING_POOL(trial->pool);

	if (!json_object_get(trial->seen, what))
		set_text(trial->seen, what, witness);
	return same(get_text(trial->seen, what), witness);
}

static bool names_job_nodes(profile_list profiles, int op)
{
	FOR_EACH(profile, profiles)
		FOR_EACH(rule, profile->rules)
			for (int id = 0; op >= 0 && ((rule->ops >> op) & 1) && id < SELECTOR_COUNT; id++)
				FOR_EACH(value, rule->values[id])
					if (after_prefix(*value, "@job-nodes") || after_prefix(*value, "@allocation"))
						return true;
	return false;
}

void retrial_add(struct retrial *trial, const json_t *event)
{
	SCOPED_POOL;
	int op = find_operation(get_text_or(event, "op", ""));
	struct judgement before = {verdict_of(event) == KRSI_AUDIT ? KRSI_ALLOW : verdict_of(event),
				   get_text(event, "rule"), true},
			 after;
	const char *what = event_phrase(event);

	if (!trial->applies || (op >= 0 && !((trial->changed >> op) & 1)) || get_flag(event, "routine") ||
	    !prepare(trial))
		return;
	if (trial->is_wide && (names_job_nodes(trial->old, op) || names_job_nodes(trial->new, op)))
		add_doubt(trial, "a rule names the job's nodes, and the records don't say which addresses were theirs");
	else if ((trial->knows_old && !judge_event(&trial->before, event, &before)) ||
		 !judge_event(&trial->after, event, &after))
		add_doubt(trial, last_error());
	else if (!before.has_recorded_rule)
		add_doubt(
			trial,
			format("rule %s matched some %s on the node that it doesn't here, by a link, a mount or an address",
			       get_text_or(event, "rule", "?"), operations[op].name));
	else if (before.verdict != after.verdict && is_first_witness(trial, event, what))
		add_difference(trial,
			       json_pack("{ss ss ss ss*}", "op", operations[op].name, "was",
					 verdicts[before.verdict].name, "would_be", verdicts[after.verdict].name,
					 "rule", after.rule ?: before.rule),
			       get_number(event, "count"), what);
}
