/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What requirements and exemptions name. */
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/findings.h"
#include "job/health.h"
#include "site/controller.h"
#include "site/requirements.h"
#include "util/subprocess.h"

#define ASKING_TIME (5LL * SECOND)
#define MAX_WITHOUT_PROFILE 10

static void warn(struct findings *findings, const struct requirement *requirement, const char *text)
{
	add_once(&findings->warnings,
		 format("%s: argument '%s': %s", origin_of(&requirement->argument), requirement->argument.text, text));
}

static bool slurm_enforces(const struct slurm_conf *conf, const char *levels)
{
	strings list = words(levels, " ");

	FOR_EACH(level, list)
		if (slurm_conf_has(conf, "AccountingStorageEnforce", *level))
			return true;
	return false;
}

bool slurm_enforces_accounts(const struct slurm_conf *conf)
{
	return slurm_enforces(conf, "associations limits qos safe wckeys all 1 2");
}

static requirements of_kind(const struct site *site, enum require_kind kind)
{
	const requirements *lists[] = {&site->requirements, &site->exemptions};
	requirements found = {0};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		FOR_EACH(one, *lists[i])
			if (one->kind == kind)
				APPEND(found, *one);
	return found;
}

static bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[");
}

/* A name service may list only some of its names, so each is asked for too. */
static bool print_known(const void *argument)
{
	const requirements *wanted = argument;
	bool of_users = wanted->items[0].kind == REQUIRE_USER, is_any_missing = false;
	uint64_t number;

	FOR_EACH(one, *wanted) {
		if (of_users ? getpwnam(one->pattern) != NULL
			     : getgrnam(one->pattern) ||
				       (parse_number(one->pattern, UINT32_MAX, &number) && getgrgid((gid_t)number)))
			puts(one->pattern);
		else
			is_any_missing |= !is_glob(one->pattern);
	}
	for (const struct passwd *user; is_any_missing && of_users && (user = getpwent());)
		puts(user->pw_name);
	for (const struct group *group; is_any_missing && !of_users && (group = getgrent());)
		puts(group->gr_name);
	return true;
}

static const char *ask_database(const struct slurm_conf *conf, const char *entity, const char *field)
{
	if (!has_suffix(slurm_conf_get(conf, "AccountingStorageType", "none"), "slurmdbd"))
		return fail_null("Slurm has no database");
	/* It would show only the caller's own. */
	if (geteuid() && same(entity, "account") && slurm_conf_has(conf, "PrivateData", "accounts"))
		return fail_null("PrivateData hides them; check as root");
	return run_slurm_command((const char *[]){"sacctmgr", "-nP", "show", entity, field, NULL}, ASKING_TIME);
}

static const char *partition_names(const struct slurm_conf *conf)
{
	strings names = {0};

	FOR_EACH(line, conf->partition_lines)
		APPEND(names, slurm_setting(slurm_settings_of(*line), "partitionname", ""));
	return names.count ? join(names, "\n") : fail_null("%s names none", conf->path);
}

/* Fails, with a note, if it can't know. */
static bool find_known(const struct node *node, enum require_kind kind, const requirements *wanted,
		       struct findings *findings, strings *known)
{
	const char *lines;

	if (kind == REQUIRE_PARTITION)
		lines = partition_names(&node->conf);
	else if (findings->is_of_copy)
		lines = fail_null("this is a copy of the configuration");
	else if (kind <= REQUIRE_GROUP)
		lines = subprocess_run(print_known, wanted, ASKING_TIME);
	else
		lines = kind == REQUIRE_QOS ? ask_database(&node->conf, "qos", "format=name")
					    : ask_database(&node->conf, "account", "format=account");
	if (!lines)
		add_once(&findings->notes,
			 format("%s names were not checked: %s", require_kinds.items[kind], last_error()));
	*known = words(lines ?: "", "\n");
	return lines;
}

static bool matches_any(const struct requirement *requirement, strings names)
{
	if (contains(names, requirement->pattern))
		return true;
	FOR_EACH(name, names)
		if (pattern_matches(requirement, *name))
			return true;
	return false;
}

static const char *did_you_mean(const char *word, strings names)
{
	const char *nearest = nearest_to(word, names);

	return nearest ? format("; did you mean '%s'?", nearest) : "";
}

static void check_patterns(requirements wanted, strings known, struct findings *findings)
{
	FOR_EACH(one, wanted)
		if (!(one->kind <= REQUIRE_GROUP && is_glob(one->pattern)) && !matches_any(one, known))
			warn(findings, one,
			     format("no %s matches '%s'%s", require_kinds.items[one->kind], one->pattern,
				    did_you_mean(one->pattern, known)));
}

static bool is_exempt(const struct site *site, const struct requirement *requirement, const char *account)
{
	FOR_EACH(one, site->exemptions)
		if (one->kind == REQUIRE_ACCOUNT && pattern_matches(one, account) &&
		    (same(one->profile, requirement->profile) ||
		     same(one->profile, name_for_account(requirement->profile, account))))
			return true;
	return false;
}

/* Only where the account alone decides is it sure that its jobs would be refused. */
static void check_account_profiles(const struct site *site, const struct requirement *requirement, strings accounts,
				   struct findings *findings)
{
	strings profiles = required_profiles(&site->library, requirement);
	size_t missing = 0;

	FOR_EACH(account, accounts) {
		const char *name = name_for_account(requirement->profile, *account);

		if (same(*account, "root") || contains(profiles, name) || is_exempt(site, requirement, *account) ||
		    (requirement->kind == REQUIRE_ACCOUNT && !pattern_matches(requirement, *account)))
			continue;
		if (++missing <= MAX_WITHOUT_PROFILE)
			warn(findings, requirement,
			     format("the site has no profile '%s', so jobs of account %s would be refused%s", name,
				    *account, did_you_mean(name, profiles)));
	}
	if (missing > MAX_WITHOUT_PROFILE)
		warn(findings, requirement, format("%zu more accounts have no profile", missing - MAX_WITHOUT_PROFILE));
}

static void check_existence(const struct node *node, enum require_kind kind, struct findings *findings)
{
	requirements wanted = of_kind(&node->site, kind), by_account = {0};
	strings known;

	FOR_EACH(one, node->site.requirements)
		if (kind == REQUIRE_ACCOUNT && (one->kind == REQUIRE_ALL || one->kind == kind) &&
		    name_for_account(one->profile, ""))
			APPEND(by_account, *one);
	if ((!wanted.count && !by_account.count) || !find_known(node, kind, &wanted, findings, &known))
		return;
	check_patterns(wanted, known, findings);
	FOR_EACH(one, by_account)
		check_account_profiles(&node->site, one, known, findings);
}

static bool goes_by_account(const struct site *site, const struct requirement *requirement)
{
	struct profile profile;
	SCOPED_POOL;

	return requirement->kind == REQUIRE_ACCOUNT || name_for_account(requirement->profile, "") ||
	       (library_read(&site->library, requirement->profile, &profile) &&
		library_flatten(&site->library, (strings){0}, &profile) && profile_uses(&profile, "account", false));
}

static bool is_open(const struct slurm_conf *conf, slurm_settings own, slurm_settings defaults)
{
	strings keys = words(format("allowgroups %s %s", slurm_enforces_accounts(conf) ? "allowaccounts" : "",
				    slurm_enforces(conf, "qos all") ? "allowqos" : ""),
			     " ");

	FOR_EACH(key, keys)
		if (!same(lower_case(slurm_setting(own, *key, slurm_setting(defaults, *key, "all"))), "all"))
			return false;
	return true;
}

static void check_open_partitions(const struct slurm_conf *conf, const struct requirement *exemption,
				  struct findings *findings)
{
	slurm_settings defaults = {0};

	FOR_EACH(line, conf->partition_lines) {
		slurm_settings own = slurm_settings_of(*line);
		const char *name = slurm_setting(own, "partitionname", "");

		if (same(lower_case(name), "default"))
			FOR_EACH(setting, own)
				APPEND(defaults, *setting);
		else if (pattern_matches(exemption, name) && is_open(conf, own, defaults))
			warn(findings, exemption,
			     format("anyone can submit to %s, and so be exempt; give it AllowGroups, or AllowAccounts with enforced associations",
				    name));
	}
}

static void check_enforcement(const struct node *node, struct findings *findings)
{
	requirements by_qos = of_kind(&node->site, REQUIRE_QOS);
	bool says_so = slurm_enforces_accounts(&node->conf);

	if (by_qos.count && !slurm_enforces(&node->conf, "qos all"))
		warn(findings, by_qos.items, "users can claim any QOS; add qos to AccountingStorageEnforce");
	for (enum require_kind kind = 0; kind <= REQUIRE_OTHER; kind++) {
		requirements list = of_kind(&node->site, kind);

		FOR_EACH(one, list) {
			if (!says_so && (says_so = goes_by_account(&node->site, one)))
				warn(findings, one,
				     "users can claim any account; set AccountingStorageEnforce=associations");
		}
	}
	FOR_EACH(exemption, node->site.exemptions)
		if (exemption->kind == REQUIRE_PARTITION)
			check_open_partitions(&node->conf, exemption, findings);
}

static void check_exempted_names(const struct site *site, struct findings *findings)
{
	strings required = {0};

	FOR_EACH(requirement, site->requirements) {
		strings names = site->exemptions.count ? required_profiles(&site->library, requirement) : (strings){0};

		APPEND(required, requirement->profile);
		FOR_EACH(name, names)
			APPEND(required, *name);
	}
	FOR_EACH(exemption, site->exemptions)
		if (!contains(required, exemption->profile) && !name_for_account(exemption->profile, ""))
			warn(findings, exemption,
			     format("nothing requires '%s' by that name, so this exempts no job%s", exemption->profile,
				    did_you_mean(exemption->profile, required)));
}

void check_requirement_names(const struct node *node, struct findings *findings)
{
	/* Reservations come and go. */
	for (enum require_kind kind = 0; kind < REQUIRE_RESERVATION; kind++)
		check_existence(node, kind, findings);
	if (node->conf.found)
		check_enforcement(node, findings);
	else if (node->site.requirements.count)
		APPEND(findings->notes, format("what Slurm enforces was not checked: there is no %s", node->conf.path));
	check_exempted_names(&node->site, findings);
}
