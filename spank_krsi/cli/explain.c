/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/inquiry.h"

static bool load_policy(struct inquiry *inquiry, const char *list)
{
	strings blocks, names = take_out_blocks(&inquiry->node->site, list, &blocks);
	struct profile profile;

	if (names.count > MAX_PROFILES)
		return fail("a job has at most %d profiles", MAX_PROFILES);
	FOR_EACH(name, names)
		if (!load_named_or_file(&inquiry->node->site, blocks, *name, &profile) ||
		    !policy_add(&inquiry->policy, &profile, &inquiry->facts, &inquiry->node->conf))
			return last_error_code() == ERROR_NO_ACCOUNT ? fail("%s; give one with --account", last_error())
								     : false;
	FOR_EACH(warning, inquiry->policy.warnings)
		complain("warning: %s", *warning);
	return true;
}

static void print_answer(const json_t *object)
{
	json_t *rule;
	size_t index;

	if (get_text(object, "errno"))
		printf("deny (%s)\n", get_text(object, "errno"));
	else
		puts(get_text(object, "rule") ? "allow" : "allow (no rule denies it)");
	json_array_foreach(json_object_get(object, "rules"), index, rule) {
		printf("  %s by rule %s of %s (%s)\n", get_text(rule, "verdict"), printable(get_text(rule, "rule")),
		       printable(get_text(rule, "profile")), printable(get_text(rule, "origin")));
		if (get_text(rule, "hint"))
			printf("    %s\n", printable(get_text(rule, "hint")));
	}
}

int command_explain(const char *about, int count, char **arguments)
{
	struct node node;
	struct inquiry inquiry = {&node,
				  .facts = {.uid = getuid(), .node = node_name(), .workdir = current_directory()}};
	option_specs options = inquiry_options(&inquiry);
	const char *summary = format(
		"%s\nExamples: connect 10.0.0.1:443; write /etc/motd; set-mode other-write; signal outside; accept user; kernel bpf; keyring /usr/bin/keyctl.\nOperations: %s.",
		about, join(operation_names(), ", "));
	bool as_json = false;
	strings operands;
	json_t *answer;

	APPEND(options, JSON_OPTION(as_json));
	APPEND(options, {0});
	operands = parse_options(&(struct usage){"krsi explain", "PROFILE OPERATION TARGET", summary, 3, 3},
				 options.items, count, arguments);
	if (!configure_read_only(&node) || !inquiry_describe_job(&inquiry) ||
	    !load_policy(&inquiry, operands.items[0]) ||
	    !(answer = inquiry_ask(&inquiry, operands.items[1], operands.items[2])))
		return give_up();
	(as_json ? print_json : print_answer)(answer);
	return get_text(answer, "errno") ? EXIT_NO : EXIT_YES;
}
