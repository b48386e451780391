/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/findings.h"
#include "job/health.h"
#include "policy/library.h"
#include "policy/lint.h"
#include "site/plugstack.h"
#include "trust/manifest.h"
#include "util/files.h"

#define MAX_CHOICES_SHOWN 40

static void note_error(struct findings *findings)
{
	add_once(&findings->errors, format("%s", last_error()));
}

static bool is_in_use(const struct site *site, const struct profile *profile)
{
	FOR_EACH(requirement, site->requirements)
		if (same(requirement->profile, profile->name))
			return true;
	return same(site->default_profile, profile->name) || !path_beneath(profile->file, site->library.shipped_dir);
}

static void check_manifests(const struct site *site, const struct profile *profile, struct findings *findings)
{
	struct manifest manifest;
	strings names = {0};

	FOR_EACH(rule, profile->rules)
		FOR_EACH(name, rule->values[SELECTOR_SIGNED_BY])
			add_once(&names, *name);
	findings->wants_hashing |= names.count > 0;
	if (names.count > KRSI_MAX_JOB_MANIFESTS)
		APPEND(findings->errors, format("%s: it names %zu manifests, and the limit is %d; sign more into each",
						profile->file, names.count, KRSI_MAX_JOB_MANIFESTS));
	FOR_EACH(name, names)
		if (!manifest_read(trust_directory(site->library.policy_dir), *name, !site->library.skips_owner_checks,
				   NULL, &manifest))
			add_once(findings->is_of_copy &&
						 !manifest_names(trust_directory(site->library.policy_dir)).count
					 ? &findings->notes
				 : site->library.skips_owner_checks ? &findings->warnings
								    : &findings->errors,
				 format("%s: %s", profile->file, last_error()));
}

static void check_profile(const struct node *node, struct profile *profile, bool is_read, struct findings *findings)
{
	const struct site *site = &node->site;
	size_t own_rules = profile->rules.count;
	strings warnings;

	findings->profiles++;
	if (is_read &&
	    (library_is_sites(&site->library, profile) || library_line_profile(&site->library, profile->name)))
		APPEND(findings->own, *profile);
	if (!is_read || !library_flatten(&site->library, (strings){0}, profile) ||
	    !check_compiles(profile, &node->conf)) {
		note_error(findings);
		return;
	}
	warnings = profile_lint(profile, own_rules);
	FOR_EACH(warning, warnings)
		add_once(&findings->warnings, *warning);
	if (is_in_use(site, profile))
		check_manifests(site, profile, findings);
	run_profile_tests(node, profile, findings);
}

static void check_named_profile(const struct site *site, const struct requirement *requirement,
				struct findings *findings)
{
	struct profile profile;

	if (!library_read_choice(&site->library, requirement->profile, &profile) &&
	    (!profile.file || profile.is_block)) {
		strings choices = library_names(&site->library);

		/* A list of 200 would be no help. */
		if (!profile.file && (nearest_to(requirement->profile, choices) || choices.count > MAX_CHOICES_SHOWN))
			set_error("there is no policy '%s'%s", requirement->profile,
				  nearest_to(requirement->profile, choices) ? suggestion(requirement->profile, choices)
									    : "");
		add_once(&findings->errors, format("%s: argument '%s': %s", origin_of(&requirement->argument),
						   requirement->argument.text, last_error()));
	}
}

static bool allows_by_workdir(const struct site *site, const char *name)
{
	struct profile profile;
	SCOPED_POOL;

	return library_read(&site->library, name, &profile) &&
	       library_flatten(&site->library, (strings){0}, &profile) && profile_uses(&profile, "workdir", false);
}

static void check_requirement(const struct site *site, const struct requirement *requirement, struct findings *findings)
{
	strings names = required_profiles(&site->library, requirement);

	if (!name_for_account(requirement->profile, ""))
		check_named_profile(site, requirement, findings);
	FOR_EACH(name, names)
		if (allows_by_workdir(site, *name))
			add_once(
				&findings->warnings,
				format("%s: argument '%s': %s allows by ${workdir}, which users pick; name the directories, if it must hold against them",
				       origin_of(&requirement->argument), requirement->argument.text, *name));
}

static void check_file_names(const struct site *site, struct findings *findings)
{
	strings files = list_directory(site->library.policy_dir);

	FOR_EACH(file, files) {
		const char *stem = split(*file, '.').items[0];

		if (has_suffix(lower_case(*file), ".json") &&
		    (!check_name("profile", stem) || !same(format("%s.json", stem), *file) || same(stem, "none") ||
		     same(stem, "list")))
			APPEND(findings->warnings,
			       format("%s/%s: no job can choose this; name it NAME.json, in a-z, 0-9, '_' and '-', and not none or list",
				      site->library.policy_dir, *file));
	}
}

static bool is_same_host(const char *a, const char *b)
{
	struct network network;

	return same(lower_case(a), lower_case(b)) ||
	       (!network_parse(a, &network) &&
		same(split(lower_case(a), '.').items[0], split(lower_case(b), '.').items[0]));
}

static bool covers(struct ports ports, const char *port)
{
	struct ports one;

	return ports_parse(port, &one) && one.first >= ports.first && one.first <= ports.last;
}

static void check_accounting(const struct node *node, struct findings *findings)
{
	const char *host, *port,
		*munge = slurm_conf_munge_socket(&node->conf) ?: "/run/munge/munge.socket.2",
		*place = format("%s: argument 'accounting=%s'", node->site.origin, node->site.accounting);
	slurm_daemons daemons = slurm_conf_daemons(&node->conf);
	size_t errors = findings->errors.count;
	strings keys = words("SlurmctldPort SlurmdPort SrunPortRange", " ");

	parse_service_address(node->site.accounting, &host, &port);
	FOR_EACH(daemon, daemons)
		if (covers(daemon->ports, port) &&
		    (is_same_host(host, daemon->name) || is_same_host(host, daemon->address)))
			add_once(&findings->errors,
				 format("%s: %s has port %s on that host; give another, as in accounting=HOST:PORT",
					place, daemon->ports_key, port));
	FOR_EACH(key, keys) {
		struct ports ports;

		if (errors == findings->errors.count &&
		    ports_parse(slurm_conf_get(&node->conf, *key, "none"), &ports) && covers(ports, port))
			APPEND(findings->warnings,
			       format("%s: %s covers port %s, which clashes if Slurm uses it on that host; give another, as in accounting=HOST:PORT",
				      place, *key, port));
	}
	if (!has_suffix(slurm_conf_get(&node->conf, "AuthType", "munge"), "munge") && !findings->is_of_copy &&
	    !exists(munge))
		APPEND(findings->warnings,
		       format("%s: this needs munged, whatever AuthType is, and there is no %s; start munged on every host",
			      place, munge));
}

static void check_line(const struct node *node, const struct plugstack_line *line, const char *plugstack,
		       struct findings *findings)
{
	const struct site *site = &node->site;

	FOR_EACH(warning, line->warnings)
		APPEND(findings->warnings, *warning);
	FOR_EACH(warning, site->warnings)
		APPEND(findings->warnings, *warning);
	FOR_EACH(error, line->errors)
		APPEND(findings->errors, *error);
	FOR_EACH(mistake, site->mistakes)
		APPEND(findings->errors, *mistake);
	if (!check_plugin_order(line))
		APPEND(findings->warnings, save_error().message);
	if (site_goes_by(site, REQUIRE_GROUP) && slurm_conf_has(&node->conf, "LaunchParameters", "disable_send_gids"))
		APPEND(findings->warnings,
		       format("%s: with disable_send_gids, a node whose name service is down skips require.group; take it out of LaunchParameters",
			      node->conf.path));
	if (site->alert_command && !site->library.skips_owner_checks &&
	    !(check_trusted(site->alert_command) &&
	      (access(site->alert_command, X_OK) == 0 || fail("it is not executable"))))
		APPEND(findings->errors,
		       format("%s: argument 'alert_command=%s': %s", site->origin, site->alert_command, last_error()));
	if (site->accounting)
		check_accounting(node, findings);
	if (!line->origin)
		APPEND(findings->warnings,
		       format("%s: no line loads spank_krsi.so, so no job is confined; add: required spank_krsi.so",
			      plugstack));
	else if (!line->is_required)
		APPEND(findings->errors,
		       format("%s: Slurm ignores an optional plugin's refusals; write 'required'", line->origin));
	if (line->origin && !site->library.skips_owner_checks &&
	    !check_trusted(copy_text(line->origin, (size_t)(strrchr(line->origin, ':') - line->origin))))
		note_error(findings);
	if (site->default_profile)
		check_named_profile(site,
				    &(struct requirement){.profile = site->default_profile,
							  .argument = {format("default=%s", site->default_profile),
								       .file = site->origin}},
				    findings);
	FOR_EACH(requirement, site->requirements)
		check_requirement(site, requirement, findings);
	FOR_EACH(profile, site->library.line_profiles)
		if (library_is_newer_name(profile->name) && !profile->includes.count &&
		    !exists(format("%s/%s.json", site->library.policy_dir, profile->name)))
			APPEND(findings->warnings,
			       format("%s: this line's '%s' replaces the shipped one; to add to that, also write profile.%s=shipped:%s",
				      site->origin, profile->name, profile->name, profile->name));
}

void check_site(struct node *node, const char *plugstack, struct findings *findings)
{
	/* A user's draft is nobody's configuration yet. */
	bool is_draft = findings->is_of_copy || (geteuid() != 0 && !same(plugstack, slurm_conf_plugstack(&node->conf)));
	struct plugstack_line line;
	struct profile profile;
	strings names;

	if (!plugstack_find(plugstack, &line)) {
		note_error(findings);
		line = (struct plugstack_line){.is_required = true, .origin = format("%s:1", plugstack)};
	}
	if (!(is_draft ? site_parse_draft : site_parse)(&node->site, line.arguments, plugstack, line.origin))
		note_error(findings);
	node_check_library(node);
	if (node->site.library.problem) {
		add_once(is_draft && !findings->is_of_copy ? &findings->warnings : &findings->errors,
			 node->site.library.problem);
		node->site.library.problem = NULL; /* go on to what else is wrong */
	}
	check_line(node, &line, plugstack, findings);
	check_file_names(&node->site, findings);
	names = library_names(&node->site.library);
	FOR_EACH(name, names)
		check_profile(node, &profile, library_read(&node->site.library, *name, &profile), findings);
	check_unused_profiles(node, findings);
}

/* doctor leaves these out: they ask other services, and say nothing of the node. */
static void check_whole_site(struct node *node, const char *plugstack, struct findings *findings)
{
	check_site(node, plugstack, findings);
	check_requirement_names(node, findings);
}

static void check_draft(struct node *node, const char *path, struct findings *findings)
{
	char *real = realpath(path, NULL);
	struct profile profile;

	node_configure_from_file(node);
	if (!node->site.library.policy_dir)
		site_parse(&node->site, (strings){0}, slurm_conf_plugstack(&node->conf), "");
	if (real && !findings->is_of_copy && path_beneath(real, node->site.library.policy_dir) && !check_trusted(path))
		note_error(findings);
	free(real);
	node->site.library.skips_owner_checks = true;
	check_profile(node, &profile, library_read_file(path, &profile), findings);
}

static bool is_profile(const char *path)
{
	const char *text = read_file(path, MAX_PROFILE_SIZE, NULL);

	return has_suffix(lower_case(path), ".json") || (text && text[strspn(text, " \t\r\n\xef\xbb\xbf")] == '{');
}

static void print_findings(const struct findings *findings)
{
	FOR_EACH(error, findings->errors)
		printf("error: %s\n", printable(*error));
	FOR_EACH(warning, findings->warnings)
		printf("warning: %s\n", printable(*warning));
	FOR_EACH(note, findings->notes)
		printf("note: %s\n", printable(*note));
	printf("%zu profile%s%s checked: %zu error%s, %zu warning%s\n", findings->profiles,
	       plural((long long)findings->profiles),
	       findings->tests ? format(" and %zu test%s", findings->tests, plural((long long)findings->tests)) : "",
	       findings->errors.count, plural((long long)findings->errors.count), findings->warnings.count,
	       plural((long long)findings->warnings.count));
}

int command_check(const char *about, int count, char **arguments)
{
	bool as_json = false, is_strict = false;
	const char *root = NULL;
	const struct option_spec options[] = {
		{"strict", 0, NULL, "Fail on warnings too", .flag = &is_strict},
		{"root", 0, "DIR", "Check the copy of /etc/slurm in DIR, and ask nothing of this host", .value = &root},
		JSON_OPTION(as_json),
		{0}};
	const char *summary =
		format("%s\nA FILE is a profile or a plugstack.conf; the default is this host's configuration.", about);
	strings files = parse_options(&(struct usage){"krsi check", "[FILE...]", summary, 0, UNLIMITED}, options, count,
				      arguments);
	struct findings findings = {.is_of_copy = root};
	json_t *object = json_object();
	struct node node = {0};

	if (root && !use_copy_of_config(root))
		return give_up();
	slurm_conf_read(&node.conf);
	if (!files.count && !root && !node.conf.found && !node.conf.problem)
		APPEND(findings.warnings,
		       format("there is no %s, so this may not be the site's configuration; set SLURM_CONF, or check on the controller",
			      node.conf.path));
	if (!files.count)
		check_whole_site(&node, slurm_conf_plugstack(&node.conf), &findings);
	FOR_EACH(file, files) {
		if (access(*file, R_OK) < 0) {
			set_error("%s: %m", *file);
			return give_up();
		}
		(is_profile(*file) ? check_draft : check_whole_site)(&node, *file, &findings);
	}
	check_rule_paths(&findings);
	check_rule_hosts(&node, &findings);
	set_number(object, "tests", (json_int_t)findings.tests);
	set_strings(object, "notes", findings.notes);
	set_number(object, "profiles", (json_int_t)findings.profiles);
	set_strings(object, "errors", findings.errors);
	set_strings(object, "warnings", findings.warnings);
	if (as_json)
		print_json(object);
	else
		print_findings(&findings);
	return findings.errors.count || (is_strict && findings.warnings.count) ? EXIT_NO : EXIT_YES;
}
