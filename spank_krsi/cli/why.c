/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>

#include "cli/archive.h"
#include "cli/cli.h"
#include "records/event.h"
#include "records/journal.h"
#include "records/rules.h"

#define MAX_EVENTS_SHOWN 10

struct answering {
	struct pool *pool;
	json_t *latest; /* Slurm may have used the id before */
};

static void keep_tally(const struct tally *tally, void *context)
{
	struct answering *answering = context;
	USING_POOL(answering->pool);
	json_t *object = json_object();
	strings keys = words("job alias user uid account partition profiles", " ");

	FOR_EACH(key, keys)
		json_object_set_new(object, *key, json_deep_copy(json_object_get(tally->about, *key)));
	set_number(object, "denied", tally->denied);
	set_number(object, "audited", tally->audited);
	set_number(object, "routine", tally->routine);
	set_number(object, "undetailed", tally->undetailed);
	set_number(object, "details", tally->details);
	set_number(object, "missing", tally->missing);
	set_number(object, "nodes", tally->nodes);
	set_number(object, "nodes_reported", tally->nodes_reported);
	set_number(object, "nodes_live", tally->nodes_live);
	set_strings(object, "exemptions", tally->exemptions);
	set_text(object, "as_of", tally->oldest_progress);
	set_number(object, "nodes_in_quarantine", tally->nodes_in_quarantine);
	json_object_set_new(object, "changes", json_deep_copy(tally->changes));
	set_number(object, "restarts", tally->restarts);
	set_text(object, "started", tally->started);
	set_number(object, "earlier_jobs", (json_int_t)tally->earlier_jobs);
	set_flag(object, "complete", tally_is_complete(tally));
	set_flag(object, "profiles_differ", tally->profiles_differ);
	set_strings(object, "refusals", tally->refusals);
	set_strings(object, "gaps", tally->gaps);
	set_strings(object, "warnings", tally->warnings);
	json_object_set_new(object, "rules", json_deep_copy(tally->rules));
	answering->latest = object;
}

/* Prints either a rule's routine events or its others. */
static void print_rule(const json_t *rule, bool is_routine, bool all)
{
	json_int_t unlisted =
		is_routine ? routine_part(rule) : saturating_sum(get_number(rule, "count"), -routine_part(rule));
	size_t index, seen = 0;
	json_t *event;

	if (unlisted <= 0)
		return;
	printf("\n%s %s of %s %s %lld:\n", is_routine ? "Routine, and usually harmless: rule" : "Rule",
	       printable(get_text_or(rule, "rule", "?")), printable(get_text_or(rule, "profile", "?")),
	       verdicts[verdict_of(rule)].past, unlisted);
	json_array_foreach(json_object_get(rule, "events"), index, event) {
		if (get_flag(event, "routine") == is_routine && (++seen <= MAX_EVENTS_SHOWN || all)) {
			printf("  %lld x %s\n", get_number(event, "count"), get_text(event, "what"));
			unlisted -= get_number(event, "count");
		}
	}
	if (unlisted > 0)
		printf("  %lld more%s\n", unlisted,
		       !all && seen > MAX_EVENTS_SHOWN ? " (--all lists them)" : ", counted without details");
	if (get_text(rule, "hint"))
		printf("  Hint: %s\n", printable(get_text(rule, "hint")));
}

static void print_notes(const json_t *answer, const char *key, const char *label)
{
	strings notes = get_strings(answer, key);

	FOR_EACH(note, notes)
		printf("%s: %s\n", label, printable(*note));
}

static void print_changes(const json_t *answer)
{
	json_int_t nodes = get_number(answer, "nodes"), confined = get_number(answer, "nodes_in_quarantine");
	json_t *change;
	size_t index;

	json_array_foreach(json_object_get(answer, "changes"), index, change) {
		json_int_t changed = (json_int_t)json_array_size(json_object_get(change, "nodes"));

		printf("%s%s %s\n", printable(get_text_or(change, "time", "?")),
		       changed < nodes ? format(", on %lld of its nodes:", changed) : ":", change_phrase(change));
	}
	if (confined)
		printf("It %s in quarantine%s.\n", get_flag(answer, "running") ? "is" : "was left",
		       confined < nodes ? format(" on %lld of its %lld nodes", confined, nodes) : "");
}

static void print_coverage(const json_t *answer, bool is_local)
{
	json_int_t nodes = get_number(answer, "nodes"), reported = get_number(answer, "nodes_reported"),
		   live = get_number(answer, "nodes_live");
	const char *as_of = printable(get_text_or(answer, "as_of", ""));
	int64_t time = 0;

	if (!get_flag(answer, "running")) {
		if (reported < nodes)
			printf("%lld of %lld node%s reported. The rest are unknown: the job is still running there, %s.\n",
			       reported, nodes, plural(nodes),
			       is_local && nodes > 1 ? "or their records are not on this node"
						     : "or they crashed or can't reach accounting");
		return;
	}
	printf("It is still running.%s\n", live ? " These are its counts so far; news takes up to a minute." : "");
	if (live < nodes)
		printf("%lld of %lld node%s sent counts so far. The rest are unknown: %s.\n", live, nodes,
		       plural(nodes),
		       is_local && nodes > 1 ? "their records are not on this node"
					     : "the job has only just begun, or krsid isn't running there");
	if (live && parse_time(as_of, &time) && wall_time() - time > PROGRESS_RENEWAL + 120LL * SECOND)
		printf("One of its nodes has been silent since %s, so there may be more.\n", as_of);
}

static void print_answer(const json_t *answer, bool all, bool is_local)
{
	json_int_t denied = get_number(answer, "denied"), audited = get_number(answer, "audited"),
		   nodes = get_number(answer, "nodes");
	json_int_t reported = get_number(answer, "nodes_reported");
	const char *policy = printable(profile_names(json_object_get(answer, "profiles")));
	const char *verdict = denied	 ? format("denied %lld operation%s", denied, plural(denied))
			      : reported ? "denied nothing"
			      : get_number(answer, "nodes_live") ? "has denied nothing so far"
								 : "has no totals yet";
	json_t *rule;
	size_t index;

	if (get_strings(answer, "refusals").count && !denied)
		printf("Job %s was refused.\n", job_label(answer));
	else if (!*policy && !json_array_size(json_object_get(answer, "changes")) &&
		 get_strings(answer, "exemptions").count)
		printf("Job %s had no policy.\n", job_label(answer));
	else
		printf("Job %s: policy %s %s%s%s%s.\n", job_label(answer), *policy ? policy : "quarantine", verdict,
		       get_number(answer, "routine") ? format(" (%lld routine)", get_number(answer, "routine")) : "",
		       audited ? format(" and audited %lld", audited) : "",
		       reported && reported < nodes ? " on the nodes that reported" : "");
	print_notes(answer, "refusals", "Refused");
	print_notes(answer, "exemptions", "Exempt from");
	print_notes(answer, "gaps", "Gap");
	print_notes(answer, "warnings", "Warning");
	print_changes(answer);
	print_coverage(answer, is_local);
	if (get_number(answer, "restarts"))
		printf("These are the totals of its %lld runs.\n", get_number(answer, "restarts") + 1);
	if (get_number(answer, "earlier_jobs"))
		printf("Slurm has used this id before. This is the job that started at %s; krsi log has the others.\n",
		       printable(get_text_or(answer, "started", "?")));
	if (get_flag(answer, "profiles_differ"))
		puts("Its nodes had different versions of a profile; tell your administrators.");
	json_array_foreach(json_object_get(answer, "rules"), index, rule)
		print_rule(rule, false, all);
	json_array_foreach(json_object_get(answer, "rules"), index, rule)
		print_rule(rule, true, all);
}

int command_why(const char *about, int count, char **arguments)
{
	struct answering answering = {.pool = pool_current()};
	struct archive archive = {.query.with_progress = true};
	const char *state;
	bool as_json = false, all = false;
	const struct option_spec options[] = {{"all", 'a', NULL, "List every event of each rule", .flag = &all},
					      SOURCE_OPTIONS(archive),
					      JSON_OPTION(as_json),
					      {0}};
	strings operands = parse_options(&(struct usage){"krsi why", "JOB", about, 1, 1}, options, count, arguments);

	archive.query.no_details = !all;
	if (!archive_prepare(&archive, operands) ||
	    !(archive.query.jobs.count == 1 || fail("give one job; krsi report adds up many")) ||
	    !archive_tally(&archive, keep_tally, &answering))
		return give_up();
	if (answering.latest && !get_flag(answering.latest, "complete") && archive_await_epilogs(&archive) &&
	    !archive_tally(&archive, keep_tally, &answering))
		return give_up();
	state = get_flag(answering.latest, "complete") ? "" : archive_job_state(&archive);
	if (!answering.latest && same(state, "RUNNING") && !archive.doubt) {
		complain(
			"job %s is still running, and there are no records of it%s: it has no policy, has only just begun, or isn't yours",
			archive.jobs.items[0], archive.is_local ? " on this node" : "");
		return EXIT_NO;
	}
	if (!answering.latest)
		return archive_found_nothing(&archive);
	if (state)
		set_flag(answering.latest, "running", same(state, "RUNNING") || same(state, "SUSPENDED"));
	if (as_json)
		print_json(answering.latest);
	else
		print_answer(answering.latest, all, archive.is_local);
	return EXIT_YES;
}
