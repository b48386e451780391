/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <pwd.h>
#include <stdio.h>

#include "cli/archive.h"
#include "cli/cli.h"
#include "cli/generalise.h"
#include "policy/users_profile.h"
#include "records/event.h"
#include "records/rules.h"

struct suggesting {
	struct pool *pool;
	needs needs;
	strings profiles, jobs, notes;
};

static void note(struct suggesting *work, const char *text)
{
	add_once(&work->notes, text);
}

static const char *choice_of(const json_t *event, const struct selector *selector)
{
	if (selector->kind == TAKES_BOOLEAN)
		return get_flag(event, selector->field) ? "true" : NULL;
	return selector->field ? get_text(event, selector->field) : NULL;
}

/* Anyone else could be let in only with everyone at their address. */
static bool is_by_owner(const json_t *event, const struct job_facts *job)
{
	return json_object_get(event, "actor_uid") && get_number(event, "actor_uid") == job->uid;
}

static void add_event(struct suggesting *work, const json_t *event, const struct job_facts *job)
{
	int op = find_operation(get_text_or(event, "op", ""));
	struct need need = {.op = (unsigned)op, .job = job, .port = (unsigned)get_number(event, "port")};

	if (op < 0 || get_flag(event, "routine"))
		return;
	need.path = operation_takes(need.op, SELECTOR_PATH) ? get_text(event, "path") : NULL;
	need.address = get_text(event, "address");
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (operation_takes(need.op, id))
			need.choices[id] = choice_of(event, &selectors[id]);
	/* The job's own sockets and memory files have no lasting name. */
	if (need.choices[SELECTOR_FILELESS] || (op == KRSI_OP_UNIX_CONNECT && same(need.choices[SELECTOR_PEER], "job")))
		need.path = NULL;
	if (op == KRSI_OP_ACCEPT && same(need.choices[SELECTOR_PEER], "outside"))
		need.choices[SELECTOR_PEER] = "user";
	if (get_text(event, "route") || (op == KRSI_OP_ACCEPT && !is_by_owner(event, job)) || !need_is_nameable(&need))
		note(work, format("no narrow rule would allow this: %s", event_phrase(event)));
	else
		APPEND(work->needs, need);
}

static void add_profile(struct suggesting *work, const struct tally *tally, const char *name)
{
	strings parts = split(name, *IN_FRONT_OF);
	json_t *profile;
	size_t index;

	FOR_EACH(part, parts) {
		if (after_prefix(*part, USERS_PREFIX))
			note(work, format("%s is your own; put these rules first in its file", *part));
		else
			add_once(&work->profiles, *part);
	}
	json_array_foreach(json_object_get(tally->about, "profiles"), index, profile)
		if (same(get_text(profile, "name"), name) &&
		    after_prefix(get_text_or(profile, "reason", ""), "require."))
			note(work,
			     format("%s is required, so choosing another profile can't loosen it; add these rules to it",
				    name));
}

static void add_tally(const struct tally *tally, void *context)
{
	struct suggesting *work = context;
	USING_POOL(work->pool);
	const json_t *about = json_deep_copy(tally->about), *rules = json_deep_copy(tally->rules);
	const struct passwd *user = getpwuid((uid_t)get_number(about, "uid"));
	struct job_facts job = {.id = (uint64_t)get_number(about, "job"),
				.uid = (uid_t)get_number(about, "uid"),
				.user = get_text(about, "user"),
				.home = user ? format("%s", user->pw_dir) : NULL};
	const struct job_facts *kept = duplicate(&job, sizeof(job));
	json_t *rule, *event;
	size_t i, j;

	if (!tally->is_latest)
		return;
	APPEND(work->jobs, job_label(about));
	if (tally->undetailed || !tally_is_complete(tally))
		note(work,
		     format("job %s has denials without details, or nodes that haven't reported; run it again under the new profile, in audit mode",
			    job_label(about)));
	json_array_foreach(rules, i, rule) {
		if (verdict_of(rule) == KRSI_AUDIT || routine_part(rule) == get_number(rule, "count"))
			continue;
		add_profile(work, tally, get_text_or(rule, "profile", ""));
		json_array_foreach(json_object_get(rule, "events"), j, event)
			add_event(work, event, kept);
	}
}

int command_suggest(const char *about, int count, char **arguments)
{
	struct suggesting work = {.pool = pool_current()};
	struct archive archive = {0};
	bool as_json = true;
	const struct option_spec options[] = {
		SOURCE_OPTIONS(archive), {"json", 0, NULL, "A profile is JSON already", .flag = &as_json}, {0}};
	strings operands = parse_options(&(struct usage){"krsi suggest", "JOB...", about, 1, UNLIMITED}, options, count,
					 arguments);
	json_t *profile = json_pack("{si}", "version", PROFILE_VERSION);

	if (!archive_prepare(&archive, operands) || !archive_tally(&archive, add_tally, &work))
		return give_up();
	if (!work.jobs.count)
		return archive_found_nothing(&archive);
	FOR_EACH(text, work.notes)
		complain("note: %s", *text);
	if (!work.needs.count) {
		complain("nothing to suggest%s",
			 work.profiles.count || work.notes.count
				 ? ""
				 : ": nothing was denied, or would have been, but for any routine denials");
		return EXIT_NO;
	}
	set_text(profile, "description",
		 format("Suggested from job%s %.800s. Review each rule: a job did this, which doesn't make it safe.",
			plural((long long)work.jobs.count), join(work.jobs, ", ")));
	if (work.profiles.count)
		set_strings(profile, "include", work.profiles);
	json_object_set_new(profile, "rules", generalise(work.needs));
	print_json(profile);
	return EXIT_YES;
}
