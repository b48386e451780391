/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/site.h"

#include <errno.h>
#include <strings.h>

#include "policy/endpoint.h"
#include "site/mistakes.h"
#include "util/files.h"

#define ACCOUNT_VALUE "${account}"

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

const char *name_for_account(const char *name, const char *account)
{
	const char *at = strcasestr(name, ACCOUNT_VALUE);

	return at ? format("%.*s%s%s", (int)(at - name), name, lower_case(account), at + strlen(ACCOUNT_VALUE)) : NULL;
}

static struct profile *profile_named(struct library *library, const char *name, const char *origin)
{
	if (!library_line_profile(library, name)) {
		set_number(library->line_index, name, (json_int_t)library->line_profiles.count);
		APPEND(library->line_profiles, {.name = name, .file = origin});
	}
	return library_line_profile(library, name);
}

static bool set_once(enum setting *setting, const char *value, const char *off, const char *on)
{
	return *setting ? fail("it is given twice; keep one") : parse_setting(value, off, on, setting);
}

static bool add_rule(const char *origin, struct profile *profile, enum krsi_verdict verdict, int op, const char *list)
{
	struct rule rule = {.verdict = verdict, .ops = 1U << op, .error = EPERM, .origin = origin};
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
static bool parse_profile(struct site *site, strings key, const char *value, const char *origin)
{
	strings parts = STRINGS("allow", "deny", "audit", "otherwise", "mode"), names = split(value, ',');
	struct profile *profile;
	const char *part;
	int op;

	if (key.count < 2 || key.count > 4)
		return fail("write profile.NAME=A,B or profile.NAME.allow.OPERATION=X,Y");
	if (!check_definable(key.items[1]))
		return false;
	profile = profile_named(&site->library, key.items[1], origin);
	if (key.count == 2) {
		if (profile->includes.count)
			return fail("it is given twice; list every include in one");
		FOR_EACH(name, names) {
			if (!check_reference(*name))
				return false;
			APPEND(profile->includes, {*name, origin});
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
			return add_rule(origin, profile, verdict, op, value);
	return set_once(&profile->otherwise_denies[op], value, "allow", "deny");
}

const strings require_kinds = STRINGS("user", "group", "account", "partition", "qos", "reservation", "all", "other");

static bool check_required_name(const char *name)
{
	if (!strchr(name, '$'))
		return check_reference(name);
	if (!name_for_account(name, "a"))
		return fail("the only value that a profile's name can have is ${account}");
	return check_name("profile", name_for_account(name, "a"));
}

static bool parse_requirement(requirements *list, strings kinds, strings key, const char *value,
			      const struct argument *argument)
{
	const char *word = key.items[0], *kind = key.count > 1 ? key.items[1] : "";
	struct requirement requirement = {.argument = *argument};
	strings names = strchr(value, ',') ? split(value, ',') : (strings){&value, 1};

	while (requirement.kind < kinds.count && strcasecmp(kinds.items[requirement.kind], kind) != 0)
		requirement.kind++;
	if (requirement.kind == kinds.count)
		return fail("unknown kind '%.80s'%s", kind, suggestion(kind, kinds));
	requirement.pattern = key.count > 2 ? key.items[2] : "";
	if (requirement.kind < REQUIRE_ALL && !*requirement.pattern)
		return fail("say which %s, as in %s.%s.PATTERN=PROFILE", kind, word, kind);
	if (requirement.kind >= REQUIRE_ALL && key.count > 2)
		return fail("require.%s takes no pattern; write require.%s=PROFILE", kind, kind);
	requirement.is_plain = !strpbrk(requirement.pattern, "*?[\\,\"'{");
	/* Such a pattern would match nobody, and so require nothing. */
	if (!requirement.is_plain && strpbrk(requirement.pattern, ",\"'{"))
		return fail("a pattern has no commas, quotes or braces; give one argument for each %s", kind);
	FOR_EACH(name, names) {
		if (!check_required_name(*name))
			return false;
		requirement.profile = *name;
		APPEND(*list, requirement);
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

/* At its first two dots. */
static strings split_key(const char *text, size_t length, const char *parts[3])
{
	char *rest = copy_text(text, length);

	parts[0] = strsep(&rest, ".");
	parts[1] = strsep(&rest, ".");
	parts[2] = rest;
	return (strings){parts, rest ? 3 : parts[1] ? 2 : 1};
}

static const char *keyword_of(const char *text)
{
	strings known = ARGUMENT_KEYS;

	FOR_EACH(word, known)
		if (strcasecmp(*word, text) == 0)
			return *word;
	return fail_null("unknown key '%.80s'%s", lower_case(text), suggestion(text, known));
}

static bool parse_argument(struct site *site, const struct argument *argument)
{
	const char *equals = strchrnul(argument->text, '='), *value = *equals ? equals + 1 : "", *host, *port,
		   *parts[3];
	strings key = split_key(argument->text, (size_t)(equals - argument->text), parts);
	const char *word = keyword_of(key.items[0]);

	if (!word)
		return same(argument->text, "required") &&
		       fail("an included file has only arguments; remove 'required spank_krsi.so'");
	if (!*value)
		return fail("it has no value; write KEY=VALUE, with no spaces");
	if (same(word, "profile"))
		return parse_profile(site, split(join(key, "."), '.'), value, origin_of(argument));
	if (same(word, "require"))
		return parse_requirement(&site->requirements, require_kinds, key, value, argument);
	if (same(word, "exempt"))
		return parse_requirement(&site->exemptions, (strings){require_kinds.items, REQUIRE_ALL}, key, value,
					 argument);
	if (key.count > 1)
		return fail("write %s=VALUE", word);
	if (same(word, "policy_dir"))
		return set_path(&site->library.policy_dir, value) && (site->library.policy_dir = config_path(value));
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

static const char *about(const struct argument *argument, const char *text)
{
	return format("%s: argument '%.200s': %s", origin_of(argument), argument->text, text);
}

static bool parse_line(struct site *site, strings line, const char *plugstack, const char *origin, bool checks_owners)
{
	arguments all = {0};
	const char *first_error =
		arguments_expand(&all, line, origin, plugstack, checks_owners) ? NULL : save_error().message;

	*site = (struct site){.origin = origin, .library = {.shipped_dir = PKGDATADIR, .line_index = json_object()}};
	/* Reading on after an error leaves log_dir and the like right for whoever reports it. */
	FOR_EACH(argument, all) {
		const char *mistake = argument_mistake(argument->text);

		APPEND(site->arguments, argument->text);
		if (argument->is_cut)
			APPEND(site->warnings,
			       about(argument, "'#' begins a comment even inside an argument; the rest is ignored"));
		if (!parse_argument(site, argument))
			first_error = first_error
					      ?: about(argument, mistake ? format("%s (%s)", mistake, last_error())
									 : last_error());
		else if (mistake)
			APPEND(site->mistakes, about(argument, mistake));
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

bool site_parse(struct site *site, strings line, const char *plugstack, const char *origin)
{
	return parse_line(site, line, plugstack, origin, !is_copy_of_config());
}

bool site_parse_draft(struct site *site, strings line, const char *plugstack, const char *origin)
{
	bool is_parsed = parse_line(site, line, plugstack, origin, false);

	site->library.skips_owner_checks = true;
	return is_parsed;
}
