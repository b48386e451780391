/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/rows.h"
#include "job/land.h"
#include "site/choice.h"

static const char *selector_summary(const struct rule *rule)
{
	strings parts = {0};

	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (rule->values[id].count)
			APPEND(parts, format("%s=%s", selectors[id].key, join(rule->values[id], ",")));
	if (rule->follows_links)
		APPEND(parts, "follow_links=true");
	if (rule->alerts)
		APPEND(parts, "alert=true");
	if (rule->is_detailed)
		APPEND(parts, "detail=full");
	if (rule->error != EPERM)
		APPEND(parts, format("errno=%s", errno_name(rule->error)));
	return parts.count ? join(parts, " ") : "any";
}

static void print_profile(const struct profile *profile)
{
	json_t *rows = json_array();

	printf("%s%s%s\n", printable(profile->name), profile->description ? ": " : "",
	       printable(profile->description ? profile->description : ""));
	printf("File:    %s\nMode:    %s\nSHA-256: %s\n\n", printable(profile->file),
	       profile->audit_mode == SET_ON ? "audit (records what it would deny, and denies nothing)" : "enforce",
	       profile_digest(profile));
	FOR_EACH(rule, profile->rules) {
		json_t *row = json_object();
		strings names = {0};

		FOR_EACH_OP(op, rule->ops)
			APPEND(names, operations[op].name);
		set_text(row, "rule", rule->id);
		set_text(row, "verdict", verdicts[rule->verdict].name);
		set_text(row, "operation", join(names, ","));
		set_text(row, "when", selector_summary(rule));
		json_array_append_new(rows, row);
	}
	print_table(rows, "rule verdict operation when");
	puts("\nThe first matching allow or deny decides. What no rule denies is allowed.");
	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		if (profile->environment.parts[part].count)
			printf("Environment, %s: %s\n", environment_keys[part],
			       printable(join(profile->environment.parts[part], " ")));
}

static int show_profile(const struct node *node, const char *name, bool as_json)
{
	struct profile profile;
	strings blocks, names = take_out_blocks(&node->site, name, &blocks);
	json_t *object;

	if (!(names.count == 1 || fail("each profile applies on its own; show one at a time, with its blocks")) ||
	    !load_named_or_file(&node->site, blocks, names.items[0], &profile))
		return give_up();
	if (!as_json) {
		print_profile(&profile);
		return EXIT_YES;
	}
	object = profile_json(&profile);
	set_text(object, "name", profile.name);
	set_text(object, "file", profile.file);
	set_text(object, "sha256", profile_digest(&profile));
	print_json(object);
	return EXIT_YES;
}

static int show_job(struct node *node, struct job_facts *facts, const char *choice, bool as_json)
{
	struct plan plan = {0};
	json_t *object = json_object();
	selection chosen = {0}, exempted = {0};
	bool runs;

	limit_waits(deadline_in(LOOK_UP_TIME));
	if (node->doubt)
		complain("warning: %s", node->doubt);
	node->site.library.skips_owner_checks = false;
	runs = (!choice || (choice = choice_embed_files(&node->site, choice, facts->uid))) &&
	       site_select(&node->site, facts, choice, &chosen, &exempted) && plan_make(&plan, node, facts, chosen);
	set_text(object, "refused", runs ? NULL : last_error());
	json_object_set_new(object, "profiles", selection_json(plan.profiles));
	set_exempted(object, exempted);
	FOR_EACH(fallback, plan.fallbacks)
		APPEND(plan.policy.warnings, *fallback);
	FOR_EACH(gap, plan.gaps)
		APPEND(plan.policy.warnings, format("not audited: %s", *gap));
	set_strings(object, "warnings", plan.policy.warnings);
	if (as_json) {
		print_json(object);
		return runs ? EXIT_YES : EXIT_NO;
	}
	if (plan.profiles.count)
		print_table(json_object_get(object, "profiles"), "name mode reason");
	FOR_EACH(one, exempted)
		printf("Exempt from %s, by %s\n", printable(one->name), printable(one->reason));
	FOR_EACH(warning, plan.policy.warnings)
		printf("warning: %s\n", printable(*warning));
	if (!runs)
		printf("Such a job would be refused: %s\n", printable(get_text(object, "refused")));
	else if (!chosen.count)
		puts("Such a job would have no policy.");
	return runs ? EXIT_YES : EXIT_NO;
}

int command_show(const char *about, int count, char **arguments)
{
	struct job_facts facts = {.id = 1, .uid = getuid(), .node = node_name(), .workdir = current_directory()};
	const char *user = NULL;
	bool as_json = false;
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Show what this user's job would get; PROFILE is then its choice",
		 .value = &user},
		{"account", 'A', "NAME", "The same, for a job of this account", .value = &facts.account},
		{"partition", 'p', "NAME", "The same, for a job in this partition", .value = &facts.partition},
		{"qos", 'q', "NAME", "The same, for a job with this QOS", .value = &facts.qos},
		{"reservation", 0, "NAME", "The same, for a job in this reservation", .value = &facts.reservation},
		JSON_OPTION(as_json),
		{0},
	};
	strings operands =
		parse_options(&(struct usage){"krsi show", "[PROFILE]", about, 0, 1}, options, count, arguments);
	struct node node;

	if (!configure_read_only(&node) || (user && !set_user(&facts, user)))
		return give_up();
	if (operands.count && !user && !facts.account && !facts.partition && !facts.qos && !facts.reservation)
		return show_profile(&node, operands.items[0], as_json);
	if (!user && facts.uid == 0) {
		set_error("root's jobs are never confined; name a profile, or a user with --user");
		return give_up();
	}
	facts.partition = facts.partition ?: "";
	facts.qos = facts.qos ?: "";
	facts.reservation = facts.reservation ?: "";
	return show_job(&node, &facts, operands.count ? operands.items[0] : NULL, as_json);
}
