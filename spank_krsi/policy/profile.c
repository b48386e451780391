/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/profile.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>

#include "policy/endpoint.h"
#include "policy/variables.h"
#include "util/digest.h"

#define MAX_ABSTRACT_NAME 107

bool check_name(const char *kind, const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return (length && length <= MAX_NAME_LENGTH && !name[length]) ||
	       fail("'%.80s' is not a %s name; use up to %d of a-z, 0-9, '_' and '-'", name, kind, MAX_NAME_LENGTH);
}

bool check_rule_id(const char *id)
{
	size_t length = strspn(lower_case(id), "abcdefghijklmnopqrstuvwxyz0123456789_.-");

	return (length && length <= MAX_NAME_LENGTH && !id[length]) ||
	       fail("'%.80s' is not a rule id; use up to %d letters, digits, '_', '.' and '-'", id, MAX_NAME_LENGTH);
}

bool check_include(const char *name)
{
	if (strchr(name, '/') || has_suffix(name, ".json"))
		return fail("'%.80s' is a file; include the site's profiles and blocks, by name", name);
	return check_name("profile", after_prefix(name, "shipped:") ?: name);
}

bool rule_follow_links(struct rule *rule)
{
	rule->follows_links = true;
	return (rule->verdict != KRSI_ALLOW && rule->values[SELECTOR_PATH].count) ||
	       fail("'follow_links' is only for a deny or audit rule with a 'path'; remove it");
}

bool rule_keep_to_private(struct rule *rule)
{
	rule->is_only_private = true;
	return (rule->verdict == KRSI_ALLOW && rule->values[SELECTOR_PATH].count) ||
	       fail("'only_private' is only for an allow rule with a 'path'; remove it");
}

bool parse_setting(const char *text, const char *off, const char *on, enum setting *setting)
{
	if (strcasecmp(text, off) != 0 && strcasecmp(text, on) != 0)
		return fail("'%.80s' must be '%s' or '%s'", text, off, on);
	*setting = strcasecmp(text, on) == 0 ? SET_ON : SET_OFF;
	return true;
}

static bool check_path(const char *path, bool may_be_abstract)
{
	strings names = words(path, "/");

	if (*path == '@' && may_be_abstract)
		return (path[1] && strlen(path + 1) <= MAX_ABSTRACT_NAME) ||
		       fail("an abstract socket's name has 1 to %d bytes", MAX_ABSTRACT_NAME);
	if (*path == '~')
		return fail("'%.80s' is not an absolute path; write ${home} for '~'", path);
	if (*path != '/')
		return fail("'%.80s' is not an absolute path; begin it with '/', ${home} or ${workdir}", path);
	if (strlen(path) >= PATH_MAX)
		return fail("'%.40s...' is longer than the kernel's limit of %d bytes", path, PATH_MAX - 1);
	FOR_EACH(name, names) {
		if (strlen(*name) > NAME_MAX)
			return fail("'%.40s...' is longer than the kernel's limit of %d bytes a name", *name, NAME_MAX);
		if (same(*name, ".."))
			return fail("'%.80s' has '..' in it; write the path that it leads to", path);
		if (strchr(*name, '*'))
			return fail("'%.80s' has a wildcard; name the directory, which covers all beneath it", path);
	}
	return true;
}

bool rule_add_value(struct rule *rule, enum selector_id selector, const char *value)
{
	const char *sample = value;
	struct endpoint_text endpoint;
	int bit;

	if (rule->values[selector].count >= MAX_VALUES)
		return fail("'%s' has more than the limit of %d values", selectors[selector].key, MAX_VALUES);
	switch (selectors[selector].kind) {
	case TAKES_CHOICES:
	case TAKES_BOOLEAN:
		if ((bit = find_choice(selector, value)) < 0)
			return false;
		value = choice_name(selector, (unsigned)bit);
		break;
	case TAKES_MANIFESTS:
		if (!check_name("manifest", value))
			return false;
		break;
	case TAKES_PATHS:
		if (!substitute(&sample, &sample_job) ||
		    !check_path(sample, selector == SELECTOR_PATH && rule->ops == KRSI_OP_BIT(UNIX_CONNECT)))
			return false;
		break;
	case TAKES_ENDPOINTS:
		if (!substitute(&sample, &sample_job) || !endpoint_parse(sample, &endpoint))
			return false;
		if (selector == SELECTOR_FROM && endpoint.ports.first)
			return fail("'%.80s' has a port, which a caller picks; give the job's own port in 'on'", value);
		value = lower_case(value);
		break;
	}
	APPEND(rule->values[selector], value);
	return true;
}

static bool any_uses(strings values, const char *variable)
{
	FOR_EACH(value, values)
		if (uses_variable(*value, variable))
			return true;
	return false;
}

bool profile_uses(const struct profile *profile, const char *variable, bool anywhere)
{
	bool uses = false;

	FOR_EACH(rule, profile->rules)
		for (int id = 0; id < SELECTOR_COUNT && (anywhere || rule->verdict == KRSI_ALLOW); id++)
			uses |= any_uses(rule->values[id], variable);
	for (int part = 0; part < ENVIRONMENT_PARTS && anywhere; part++)
		uses |= any_uses(profile->environment.parts[part], variable);
	return uses;
}

json_t *rule_json(const struct rule *rule)
{
	json_t *object = json_object();
	strings names = {0};

	set_text(object, "id", rule->id);
	FOR_EACH_OP(op, rule->ops)
		APPEND(names, operations[op].name);
	if (names.count == 1)
		set_text(object, verdicts[rule->verdict].name, names.items[0]);
	else
		set_strings(object, verdicts[rule->verdict].name, names);
	for (int selector = 0; selector < SELECTOR_COUNT; selector++) {
		strings values = rule->values[selector];

		if (values.count && selectors[selector].kind == TAKES_BOOLEAN)
			set_flag(object, selectors[selector].key, same(values.items[0], "true"));
		else if (values.count)
			set_strings(object, selectors[selector].key, values);
	}
	if (rule->follows_links)
		set_flag(object, "follow_links", true);
	if (rule->is_only_private)
		set_flag(object, "only_private", true);
	if (rule->alerts)
		set_flag(object, "alert", true);
	if (rule->is_detailed)
		set_text(object, "detail", "full");
	if (rule->error != EPERM)
		set_text(object, "errno", errno_name(rule->error));
	set_text(object, "hint", rule->hint);
	return object;
}

json_t *profile_json(const struct profile *profile)
{
	json_t *object = json_pack("{si}", "version", PROFILE_VERSION), *rules = json_array();

	set_text(object, "description", profile->description);
	set_text(object, "mode", profile->audit_mode == SET_ON ? "audit" : "enforce");
	FOR_EACH(rule, profile->rules)
		if (!rule->is_otherwise)
			json_array_append_new(rules, rule_json(rule));
	if (json_array_size(rules))
		json_object_set_new(object, "rules", rules);
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (profile->otherwise_denies[op] == SET_ON)
			set_text(get_or_add(object, "otherwise"), operations[op].name, "deny");
	json_object_set_new(object, "environment", environment_json(&profile->environment));
	return object;
}

const char *profile_json_digest(json_t *object)
{
	json_t *rule;
	size_t index;

	json_object_del(object, "description");
	json_array_foreach(json_object_get(object, "rules"), index, rule)
		json_object_del(rule, "hint");
	return digest_text(json_line(object));
}

const char *profile_digest(const struct profile *profile)
{
	return profile_json_digest(profile_json(profile));
}
