/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <pwd.h>
#include <stdio.h>

#include "cli/archive.h"
#include "cli/cli.h"
#include "compile/paths.h"
#include "job/health.h"
#include "policy/users_profile.h"
#include "records/event.h"
#include "records/rules.h"
#include "suggest/base.h"
#include "suggest/generalise.h"
#include "util/files.h"

#define MAX_LEFT_SHOWN 20

struct suggesting {
	struct pool *pool;
	const struct node *node;
	needs needs;
	strings profiles, jobs, notes, left;
	struct profile base;
	bool lacks_base; /* this host can't read some of it */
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

static void add_event(struct suggesting *work, const json_t *event, const struct job_facts *job, const char *denied_by)
{
	int op = find_operation(get_text_or(event, "op", ""));
	struct need need = {
		.op = (unsigned)op, .job = job, .port = (unsigned)get_number(event, "port"), .denied_by = denied_by};

	if (op < 0 || get_flag(event, "routine"))
		return;
	need.path = operation_takes(need.op, SELECTOR_PATH) ? get_text(event, "path") : NULL;
	need.address = get_text(event, "address");
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (operation_takes(need.op, id) && !(id == SELECTOR_PEER && need.address))
			need.choices[id] = choice_of(event, &selectors[id]);
	/* The job's own sockets and memory files have no lasting name. */
	if (need.choices[SELECTOR_FILELESS] || (op == KRSI_OP_UNIX_CONNECT && same(need.choices[SELECTOR_PEER], "job")))
		need.path = NULL;
	if (op == KRSI_OP_ACCEPT && same(need.choices[SELECTOR_PEER], "outside"))
		need.choices[SELECTOR_PEER] = "user";
	if (get_text(event, "route") || (op == KRSI_OP_ACCEPT && !is_by_owner(event, job)))
		add_once(&work->left, event_phrase(event));
	else
		APPEND(work->needs, need);
}

static bool load(const struct suggesting *work, const char *name, struct profile *profile)
{
	strings blocks = split(name, *IN_FRONT_OF);
	const struct library *library = &work->node->site.library;

	name = blocks.items[--blocks.count];
	return library_read(library, name, profile) && library_flatten(library, blocks, profile);
}

static const struct chosen *as_required(const json_t *about, const char *name)
{
	selection profiles = selection_from_json(json_object_get(about, "profiles"));

	FOR_EACH(profile, profiles)
		if (same(profile->name, name) && after_prefix(profile->reason ?: "", "require."))
			return profile;
	return NULL;
}

static void add_profile(struct suggesting *work, const json_t *about, const char *name, const struct profile *learning)
{
	const struct chosen *required = learning ? NULL : as_required(about, name);
	strings parts = learning ? (strings){0} : split(name, *IN_FRONT_OF);

	if (required)
		note(work,
		     format("%s is required, so choosing another profile can't loosen it; an administrator can save this in its place%s",
			    name, required->is_audit ? ", but this has no \"mode\": \"audit\"" : ""));
	if (contains(work->profiles, name))
		return;
	if (work->profiles.count)
		note(work, format("this merges %s after %s, whose allow rules can then override its denies", name,
				  join(work->profiles, " and ")));
	APPEND(work->profiles, name);
	if (learning)
		base_add_learnt(&work->base, learning);
	FOR_EACH(part, parts) {
		if (after_prefix(*part, USERS_PREFIX)) {
			note(work, format("%s is your own; put these rules first in its file", *part));
		} else if (!base_add(&work->base, &work->node->site.library, *part)) {
			note(work, format("%s; so this includes %s unchecked, and can't be saved under that name",
					  last_error(), *part));
			APPEND(work->base.includes, {*part, ""});
			work->lacks_base = true;
		}
	}
}

/* The rule of `learn` that stands for all that met it, whether or not there was room for their events. */
static const struct rule *find_area(const struct profile *learning, const char *id, const struct job_facts *job)
{
	FOR_EACH(rule, learning->rules) {
		if (!same(rule->id, id) || !after_prefix(id, LEARNING_PREFIX))
			continue;
		FOR_EACH(path, rule->values[SELECTOR_PATH])
			if (uses_variable(*path, "workdir") &&
			    (!job->workdir || !check_workdir(job->workdir, job->home)))
				return NULL;
		return rule;
	}
	return NULL;
}

static void add_area(struct suggesting *work, const struct rule *area, enum krsi_op op, const struct job_facts *job)
{
	struct need need = {op, .job = job, .is_general = true};
	bool has_paths = area->values[SELECTOR_PATH].count;
	strings values = area->values[has_paths ? SELECTOR_PATH : op == KRSI_OP_LISTEN ? SELECTOR_ON : SELECTOR_TO];

	FOR_EACH(value, values) {
		*(has_paths ? &need.path : &need.address) = *value;
		APPEND(work->needs, need);
	}
	if (!values.count)
		APPEND(work->needs, need);
}

/* Returns false if some of what it counted has no event. */
static bool add_rule(struct suggesting *work, const json_t *rule, const struct profile *learning,
		     const struct job_facts *job)
{
	const char *id = get_text_or(rule, "rule", "");
	const struct rule *area = learning ? find_area(learning, id, job) : NULL;
	int op = find_operation(get_text_or(rule, "op", ""));
	json_int_t unseen = get_number(rule, "count") - routine_part(rule);
	json_t *event;
	size_t index;

	if (area && op >= 0) {
		add_area(work, area, op, job);
		return true;
	}
	json_array_foreach(json_object_get(rule, "events"), index, event) {
		add_event(work, event, job, learning || after_prefix(id, "otherwise-") ? NULL : id);
		unseen -= get_flag(event, "routine") ? 0 : get_number(event, "count");
	}
	return unseen <= 0;
}

static const struct job_facts *facts_of(const json_t *about)
{
	const struct passwd *user = getpwuid((uid_t)get_number(about, "uid"));
	struct job_facts job = {.id = (uint64_t)get_number(about, "job"),
				.uid = (uid_t)get_number(about, "uid"),
				.user = get_text(about, "user"),
				.account = get_text(about, "account"),
				.workdir = get_text(about, "workdir"),
				.home = user ? follow_symlinks(format("%s", user->pw_dir)) : NULL};

	return duplicate(&job, sizeof(job));
}

static void add_tally(const struct tally *tally, void *context)
{
	struct suggesting *work = context;
	USING_POOL(work->pool);
	const json_t *about = json_deep_copy(tally->about), *rules = json_deep_copy(tally->rules);
	const struct job_facts *job = facts_of(about);
	bool is_whole = tally_is_complete(tally);
	json_t *rule;
	size_t index;

	if (!tally->is_latest)
		return;
	APPEND(work->jobs, job_label(about));
	json_array_foreach(rules, index, rule) {
		const char *name = get_text_or(rule, "profile", "");
		struct profile profile;
		const struct profile *learning = load(work, name, &profile) && is_learning(&profile) ? &profile : NULL;

		if (verdict_of(rule) == KRSI_AUDIT || routine_part(rule) == get_number(rule, "count") ||
		    same(name, "quarantine"))
			continue;
		add_profile(work, about, name, learning);
		is_whole &= add_rule(work, rule, learning, job);
	}
	if (!is_whole)
		note(work,
		     format("job %s has denials without details, or nodes that haven't reported; run it again under the new profile, in audit mode",
			    job_label(about)));
}

static const char *unused_id(const struct profile *base, size_t *number)
{
	const char *id = format("suggested-%zu", ++*number);

	for (size_t i = 0; i < base->rules.count; i++)
		if (same(base->rules.items[i].id, id))
			id = format("suggested-%zu", ++*number), i = SIZE_MAX;
	return id;
}

static json_t *new_rules(struct suggesting *work)
{
	struct profile whole = work->base;
	bool is_known = library_flatten(&work->node->site.library, (strings){0}, &whole);
	needs left = {0};
	suggested_rules rules = generalise(work->needs, is_known ? named_denies(&whole) : (denies){0}, &left);
	json_t *array = json_array();
	size_t number = 0;

	FOR_EACH(need, left)
		add_once(&work->left, format("%s %s", operations[need->op].name, need->path));
	FOR_EACH(one, rules) {
		json_t *object;

		one->rule.id = unused_id(&work->base, &number);
		json_array_append_new(array, object = rule_json(&one->rule));
		if (!one->overrides.count)
			continue;
		set_text(object, "comment", format("Overrides %s", join(one->overrides, ", ")));
		note(work, format("%s overrides the rule%s %s", one->rule.id, plural((long long)one->overrides.count),
				  join(one->overrides, ", ")));
	}
	return array;
}

static json_t *assemble(const struct suggesting *work, json_t *rules)
{
	json_t *profile = json_pack("{si}", "version", PROFILE_VERSION), *base = profile_json(&work->base);
	strings includes = {0};

	set_text(profile, "description",
		 format("Suggested from job%s %.800s. Review each rule: a job did this, which doesn't make it safe.",
			plural((long long)work->jobs.count), join(work->jobs, ", ")));
	FOR_EACH(include, work->base.includes)
		APPEND(includes, include->name);
	if (includes.count)
		set_strings(profile, "include", includes);
	json_array_extend(rules, json_object_get(base, "rules"));
	json_object_set(profile, "rules", rules);
	json_object_set(profile, "otherwise", json_object_get(base, "otherwise"));
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (work->base.otherwise_denies[op] == SET_OFF)
			set_text(get_or_add(profile, "otherwise"), operations[op].name, "allow");
	json_object_set(profile, "environment", json_object_get(base, "environment"));
	if (work->base.tests.count)
		json_object_set_new(profile, "tests", json_array());
	FOR_EACH(test, work->base.tests)
		json_array_append(json_object_get(profile, "tests"), test->keys);
	return profile;
}

static bool check_output(const struct suggesting *work, const json_t *output)
{
	struct profile profile = {.name = "(suggested)"};
	const char *text = json_line(output);

	return (profile_parse(&profile, "the suggestion", text, strlen(text)) &&
		(work->lacks_base || library_flatten(&work->node->site.library, (strings){0}, &profile)) &&
		check_compiles(&profile, &work->node->conf)) ||
	       fail("%s; ask about fewer jobs", last_error());
}

/* The shell empties the file that the output goes to before we start. */
static void pass_over_emptied(struct suggesting *work, struct library *library)
{
	strings files = list_directory(library->policy_dir);
	json_t *emptied = json_object();

	FOR_EACH(file, files) {
		if (!has_suffix(*file, ".json") || !read_file(format("%s/%s", library->policy_dir, *file), 0, NULL))
			continue;
		json_object_set_new(emptied, copy_text(*file, strlen(*file) - strlen(".json")), json_null());
		if (exists(format("%s/profiles/%s", library->shipped_dir, *file)))
			note(work, format("the site's %s is empty, so this goes by the shipped one", *file));
	}
	library->copies = emptied;
}

static void print_notes(const struct suggesting *work)
{
	FOR_EACH(text, work->notes)
		complain("note: %s", *text);
	for (size_t i = 0; i < work->left.count && i < MAX_LEFT_SHOWN; i++)
		complain("note: no narrow rule would allow this: %s", work->left.items[i]);
	if (work->left.count > MAX_LEFT_SHOWN)
		complain("note: nor %zu more", work->left.count - MAX_LEFT_SHOWN);
}

int command_suggest(const char *about, int count, char **arguments)
{
	struct archive archive = {0};
	struct suggesting work = {pool_current(), &archive.node,
				  .base = {.name = "(suggested)", .file = "the suggestion"}};
	bool as_json = true;
	const struct option_spec options[] = {
		SOURCE_OPTIONS(archive), {"json", 0, NULL, "A profile is JSON already", .flag = &as_json}, {0}};
	strings operands = parse_options(&(struct usage){"krsi suggest", "JOB...", about, 1, UNLIMITED}, options, count,
					 arguments);
	json_t *rules, *profile;

	if (!archive_prepare(&archive, operands))
		return give_up();
	pass_over_emptied(&work, &archive.node.site.library);
	if (!archive_tally(&archive, add_tally, &work))
		return give_up();
	if (!work.jobs.count)
		return archive_found_nothing(&archive);
	rules = work.needs.count ? new_rules(&work) : NULL;
	print_notes(&work);
	if (!json_array_size(rules)) {
		complain("nothing to suggest%s",
			 work.profiles.count || work.notes.count
				 ? ""
				 : ": nothing was denied, or would have been, but for any routine denials");
		return EXIT_NO;
	}
	if (!check_output(&work, profile = assemble(&work, rules)))
		return give_up();
	print_json(profile);
	return EXIT_YES;
}
