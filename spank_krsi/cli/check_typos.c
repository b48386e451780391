/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Misspellings that leave a profile valid: its own name, its paths and its hosts. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/findings.h"
#include "job/health.h"
#include "util/files.h"
#include "util/subprocess.h"

#define LOOKING_TIME (10LL * SECOND)
#define MAX_MISSING_PATHS 100

static json_t *find_used(const struct site *site, const struct findings *findings)
{
	json_t *used = json_object();

	set_flag(used, site->default_profile ?: "", true);
	FOR_EACH(requirement, site->requirements) {
		const char *pattern = name_for_account(requirement->profile, "?*");

		set_flag(used, requirement->profile, true);
		FOR_EACH(profile, findings->own)
			if (pattern && fnmatch(pattern, profile->name, 0) == 0)
				set_flag(used, profile->name, true);
	}
	FOR_EACH(profile, findings->own)
		FOR_EACH(include, profile->includes)
			set_flag(used, include->name, true);
	return used;
}

static const char *without_digits(const char *name)
{
	return join(words(name, "0123456789"), "");
}

static bool only_allows(const struct profile *profile)
{
	FOR_EACH(rule, profile->rules)
		if (rule->verdict != KRSI_ALLOW)
			return false;
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (profile->otherwise_denies[op] == SET_ON)
			return false;
	return !profile->includes.count && !profile->is_block &&
	       !json_object_size(environment_json(&profile->environment));
}

/* Users may choose any profile, so one that nothing names is a mistake only if it looks like one. */
void check_unused_profiles(const struct node *node, struct findings *findings)
{
	const struct library *library = &node->site.library;
	struct library shipped = {.policy_dir = "", .shipped_dir = library->shipped_dir};
	strings meant = library_names(&shipped), names = library_names(library);
	json_t *used = find_used(&node->site, findings);

	FOR_EACH(name, meant)
		set_flag(used, *name, true);
	FOR_EACH(name, names)
		if (get_flag(used, *name) || !library_line_profile(library, *name))
			APPEND(meant, *name);
	FOR_EACH(profile, findings->own) {
		bool is_on_line = !has_suffix(profile->file, ".json");
		strings others = {0};
		const char *nearest;

		if (get_flag(used, profile->name))
			continue;
		FOR_EACH(name, meant)
			if (!same(*name, profile->name) && (is_on_line || get_flag(used, *name)))
				APPEND(others, *name);
		nearest = nearest_to(profile->name, others);
		if (nearest && !only_allows(profile) && same(without_digits(nearest), without_digits(profile->name)))
			nearest = NULL;
		if (nearest)
			APPEND(findings->warnings, format("%s: nothing requires or includes '%s'; did you mean '%s'?",
							  profile->file, profile->name, nearest));
		else if (is_on_line && only_allows(profile))
			APPEND(findings->warnings,
			       format("%s: nothing requires or includes '%s', and it denies nothing; is its name misspelt?",
				      profile->file, profile->name));
	}
}

/* The part of a path that is the same for every job. */
static const char *fixed_part(const char *path)
{
	const char *variable = strstr(path, "${");

	return *path != '/' ? "/" : variable ? directory_of(copy_text(path, (size_t)(variable - path))) : path;
}

static bool is_missing(const char *path)
{
	struct stat status;

	return lstat(path, &status) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static void print_missing(const struct rule *rule, const char *path)
{
	const char *first = path, *nearest;

	while (is_missing(directory_of(first)))
		first = directory_of(first);
	nearest = nearest_to(basename(first), list_directory(directory_of(first)));
	printf("%s\n", printable(format("%s: rule %s: there is no %s on this host%s", rule->origin, rule->id, first,
					nearest ? format("; did you mean '%.*s%s'?", (int)(basename(first) - first),
							 first, nearest)
						: "")));
	fflush(stdout);
}

static bool print_all_missing(const void *argument)
{
	const struct findings *findings = argument;
	size_t count = 0;

	FOR_EACH(profile, findings->own) {
		FOR_EACH(rule, profile->rules) {
			for (int id = 0; id < SELECTOR_COUNT; id++)
				FOR_EACH(path, rule->values[id])
					if (selectors[id].kind == TAKES_PATHS &&
					    !path_beneath(rule->origin, PKGDATADIR) && is_missing(fixed_part(*path)) &&
					    ++count <= MAX_MISSING_PATHS)
						print_missing(rule, fixed_part(*path));
		}
	}
	if (count > MAX_MISSING_PATHS)
		printf("%zu more paths are not on this host\n", count - MAX_MISSING_PATHS);
	return true;
}

void check_rule_paths(struct findings *findings)
{
	const char *output;
	strings lines;

	if (!findings->own.count)
		return;
	output = findings->is_of_copy ? fail_null("this is a copy of the configuration")
				      : subprocess_run(print_all_missing, findings, LOOKING_TIME);
	if (!output)
		APPEND(findings->notes, format("paths were not checked: %s", last_error()));
	lines = words(output ?: "", "\n");
	FOR_EACH(line, lines)
		add_once(&findings->warnings, *line);
}

void check_rule_hosts(const struct node *node, struct findings *findings)
{
	struct job_facts job = {0};
	host_requests requests = {0};

	FOR_EACH(profile, findings->own)
		add_named_hosts(&requests, profile, false);
	/* A deny rule would end it at the first. */
	FOR_EACH(request, requests) {
		struct rule *lenient = duplicate(request->rule, sizeof(*lenient));

		lenient->verdict = KRSI_ALLOW;
		request->rule = lenient;
	}
	if (requests.count && findings->is_of_copy)
		APPEND(findings->notes, "host names were not checked: this is a copy of the configuration");
	else if (!resolve_hosts(requests, &job, &node->conf, &findings->warnings))
		APPEND(findings->warnings, save_error().message);
}
