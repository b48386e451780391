/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/site.h"

#include <errno.h>
#include <strings.h>

#include "policy/endpoint.h"
#include "site/mistakes.h"
#include "util/files.h"

static bool check_definable(const char *name)
{
	if (same(name, "none") || same(name, "list"))
		return fail("'%s' has a meaning of its own in --krsi-policy; choose another name", name);
	return check_name("profile", name);
}

bool check_reference(const char *name)
{
	const char *bare = after_prefix(name, "shipped:");

	return check_definable(bare ? bare : name);
}

static struct profile *profile_named(struct site *site, const char *name)
{
	FOR_EACH(profile, site->library.line_profiles)
		if (same(profile->name, name))
			return profile;
	APPEND(site->library.line_profiles, {.name = name});
	return &site->library.line_profiles.items[site->library.line_profiles.count - 1];
}

static bool set_once(enum setting *setting, const char *value, const char *off, const char *on)
{
	return *setting ? fail("it is given twice; keep one") : parse_setting(value, off, on, setting);
}

static bool add_rule(const struct site *site, struct profile *profile, enum krsi_verdict verdict, int op,
		     const char *list)
{
	struct rule rule = {.verdict = verdict, .ops = 1U << op, .error = EPERM, .origin = site->origin};
	strings values = split(list, ',');

	rule.id = format("plugstack-%s-%zu", profile->name, profile->rules.count + 1);
	if (strcasecmp(list, "any") != 0)
		FOR_EACH(value, values)
			if (!rule_add_value(&rule, operations[op].main_selector, *value))
				return false;
	APPEND(profile->rules, rule);
	return true;
}

/* `key` is split at its dots: profile, NAME, and what follows. */
static bool parse_profile(struct site *site, strings key, const char *value)
{
	strings parts = words("allow deny audit otherwise mode", " "), names = split(value, ',');
	struct profile *profile;
	const char *part;
	int op;

	if (key.count < 2 || key.count > 4)
		return fail("write profile.NAME=A,B or profile.NAME.allow.OPERATION=X,Y");
	if (!check_definable(key.items[1]))
		return false;
	profile = profile_named(site, key.items[1]);
	if (key.count == 2) {
		if (profile->includes.count)
			return fail("it is given twice; list every include in one");
		FOR_EACH(name, names) {
			if (!check_reference(*name))
				return false;
			APPEND(profile->includes, {*name, site->origin});
		}
		return true;
	}

	part = lower_case(key.items[2]);
	if (!contains(parts, part))
		return fail("unknown key '%.80s'%s", part, suggestion(part, parts));
	if (same(part, "mode"))
		return key.count == 3 ? set_once(&profile->audit_mode, value, "enforce", "audit")
				      : fail("write profile.NAME.mode=audit");
	if (key.count != 4)
		return fail("name an operation, as in profile.%s.%s.connect=", profile->name, part);
	if ((op = find_operation(key.items[3])) < 0)
		return false;
	FOR_EACH_WRITTEN_VERDICT(verdict)
		if (same(part, verdicts[verdict].name))
			return add_rule(site, profile, verdict, op, value);
	return set_once(&profile->otherwise_denies[op], value, "allow", "deny");
}

static bool parse_requirement(struct site *site, strings key, const char *value, const char *argument)
{
	strings kinds = words("user group account partition all other", " "), names = split(value, ',');
	const char *kind = key.count > 1 ? lower_case(key.items[1]) : "";
	struct requirement requirement = {.argument = argument};

	if (!contains(kinds, kind))
		return fail("unknown kind '%.80s'%s", kind, suggestion(kind, kinds));
	while (!same(kinds.items[requirement.kind], kind))
		requirement.kind++;
	requirement.pattern = join((strings){key.items + 2, key.count - 2}, ".");
	if (requirement.kind < REQUIRE_ALL && !*requirement.pattern)
		return fail("say which %s, as in require.%s.PATTERN=PROFILE", kind, kind);
	if (requirement.kind >= REQUIRE_ALL && key.count > 2)
		return fail("require.%s takes no pattern; write require.%s=PROFILE", kind, kind);
	/* Such a pattern would match nobody, and so require nothing. */
	if (strpbrk(requirement.pattern, ",\"'{"))
		return fail("a pattern has no commas, quotes or braces; give one argument for each %s", kind);
	FOR_EACH(name, names) {
		if (!check_reference(*name))
			return false;
		requirement.profile = *name;
		APPEND(site->requirements, requirement);
	}
	return true;
}

bool parse_service_address(const char *text, const char **host, const char **port)
{
	struct endpoint_text endpoint;

	if (!endpoint_parse(text, &endpoint))
		return false;
	if (endpoint.kind > NAMES_HOST || strchr(text, '/') ||
	    (endpoint.ports.first && endpoint.ports.first != endpoint.ports.last))
		return fail("'%.80s' must be HOST or HOST:PORT", text);
	*host = endpoint.kind == NAMES_HOST ? endpoint.host : address_text(&endpoint.network);
	*port = format("%d", endpoint.ports.first ? endpoint.ports.first : DEFAULT_ACCOUNTING_PORT);
	return true;
}

bool check_trusted_host(const char *text)
{
	struct endpoint_text endpoint;

	if (!endpoint_parse(text, &endpoint))
		return false;
	if (endpoint.kind > NAMES_HOST || endpoint.ports.first)
		return fail("'%.80s' must be a host or a network, without a port, such as 10.1.0.0/16", text);
	return endpoint.kind == NAMES_HOST || endpoint.network.length ||
	       fail("'%.80s' would let anyone claim to be root; name the hosts that only your administrators control",
		    text);
}

static bool add_trusted_hosts(struct site *site, strings hosts)
{
	FOR_EACH(host, hosts) {
		if (!check_trusted_host(*host))
			return false;
		APPEND(site->trusted_hosts, *host);
	}
	return true;
}

static bool set_text_once(const char **field, const char *value)
{
	if (*field)
		return fail("it is given twice; keep one");
	*field = value;
	return true;
}

static bool set_path(const char **field, const char *value)
{
	return *value == '/' ? set_text_once(field, value) : fail("give an absolute path, without quotes");
}

static bool parse_argument(struct site *site, const char *argument)
{
	const char *equals = strchrnul(argument, '='), *value = *equals ? equals + 1 : "", *host, *port;
	strings key = split(copy_text(argument, (size_t)(equals - argument)), '.');
	strings known = words(ARGUMENT_KEYS, " ");
	const char *word = lower_case(key.items[0]);

	if (!contains(known, word))
		return fail("unknown key '%.80s'%s", word, suggestion(word, known));
	if (!*value)
		return fail("it has no value; write KEY=VALUE, with no spaces");
	if (same(word, "profile"))
		return parse_profile(site, key, value);
	if (same(word, "require"))
		return parse_requirement(site, key, value, argument);
	if (key.count > 1)
		return fail("write %s=VALUE", word);
	if (same(word, "policy_dir"))
		return set_path(&site->library.policy_dir, value);
	if (same(word, "log_dir"))
		return set_path(&site->log_dir, value);
	if (same(word, "alert_command"))
		return set_path(&site->alert_command, value);
	if (same(word, "default"))
		return (same(value, "none") || check_reference(value)) && set_text_once(&site->default_profile, value);
	if (same(word, "accounting"))
		return parse_service_address(value, &host, &port) && set_text_once(&site->accounting, value);
	if (same(word, "trusted_hosts"))
		return add_trusted_hosts(site, split(value, ','));
	if (same(word, "mode"))
		return set_once(&site->audit_mode, value, "enforce", "audit");
	if (same(word, "user_profiles"))
		return set_once(&site->user_profiles, value, "no", "yes");
	return set_once(same(word, "protect") ? &site->protect : &site->keep_loaded, value, "no", "yes");
}

bool site_parse(struct site *site, strings arguments, const char *plugstack, const char *origin)
{
	const char *first_error = NULL;

	*site = (struct site){.origin = origin,
			      .arguments = arguments,
			      .library = {.shipped_dir = PKGDATADIR, .line_origin = origin}};
	/* Reading on after an error leaves log_dir and the like right for whoever reports it. */
	FOR_EACH(written, arguments) {
		/* Slurm leaves the CR of a CRLF on the last. */
		const char *argument =
				   has_suffix(*written, "\r") ? copy_text(*written, strlen(*written) - 1) : *written,
			   *mistake = argument_mistake(argument),
			   *place = format("%s: argument '%.200s'", origin, argument);

		if (*argument && !parse_argument(site, argument))
			first_error =
				first_error
					?: format("%s: %s", place,
						  mistake ? format("%s (%s)", mistake, last_error()) : last_error());
		else if (mistake)
			APPEND(site->mistakes, format("%s: %s", place, mistake));
	}
	site->names_policy_dir = site->library.policy_dir;
	if (!site->library.policy_dir)
		site->library.policy_dir = format("%s/krsi", directory_of(plugstack));
	if (!site->log_dir)
		site->log_dir = LOG_DIR;
	if (same(site->default_profile, "none"))
		site->default_profile = NULL;
	return !first_error || fail("%s", first_error);
}
