/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/users_profile.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "policy/endpoint.h"
#include "state.h"
#include "util/digest.h"
#include "util/subprocess.h"

#define PARSE_TIMEOUT (10LL * SECOND)
#define MAX_FLAT_SIZE (1 << 20)

static void put(FILE *stream, const char *key, const char *value)
{
	if (value)
		fprintf(stream, "%s%c%s%c", key, 0, value, 0);
}

static const char *line_of(const char *origin)
{
	return strrchr(origin, ':') + 1;
}

static void put_rule(FILE *stream, const struct rule *rule)
{
	put(stream, "line", line_of(rule->origin));
	put(stream, "rule", verdicts[rule->verdict].name);
	FOR_EACH_OP(op, rule->ops)
		put(stream, "op", operations[op].name);
	/* One that the parser made up may be longer than a rule could name. */
	put(stream, "id", check_rule_id(rule->id) ? rule->id : NULL);
	put(stream, "hint", rule->hint);
	put(stream, "errno", errno_name(rule->error));
	for (int id = 0; id < SELECTOR_COUNT; id++)
		FOR_EACH(value, rule->values[id])
			put(stream, selectors[id].key, *value);
	put(stream, "follow_links", rule->follows_links ? "" : NULL);
	put(stream, "only_private", rule->is_only_private ? "" : NULL);
}

char *users_profile_flatten(const struct profile *profile, size_t *size)
{
	char *text = NULL, *copy;
	FILE *stream = open_memstream(&text, size);

	if (!stream)
		abort();
	put(stream, "mode", profile->audit_mode == SET_ON ? "audit" : NULL);
	FOR_EACH(include, profile->includes) {
		put(stream, "line", line_of(include->origin));
		put(stream, "include", include->name);
	}
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (profile->otherwise_denies[op])
			put(stream, profile->otherwise_denies[op] == SET_ON ? "otherwise-deny" : "otherwise-allow",
			    operations[op].name);
	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		FOR_EACH(entry, profile->environment.parts[part])
			put(stream, environment_keys[part], *entry);
	FOR_EACH(rule, profile->rules)
		put_rule(stream, rule);
	if (fclose(stream) != 0)
		abort();
	copy = duplicate(text, *size + 1);
	free(text);
	return copy;
}

struct rebuilding {
	struct profile *profile;
	const char *origin;
	size_t values, hosts;
};

static bool add_value(struct rebuilding *work, struct rule *rule, enum selector_id id, const char *value)
{
	const char *sample = value;
	struct endpoint_text endpoint;

	FOR_EACH_OP(op, rule->ops)
		if (!operation_takes(op, id))
			return fail("'%s' doesn't take '%s'", operations[op].name, selectors[id].key);
	if (!rule_add_value(rule, id, value))
		return false;
	work->hosts += selectors[id].kind == TAKES_ENDPOINTS && substitute(&sample, &sample_job) &&
		       endpoint_parse(sample, &endpoint) && endpoint.kind == NAMES_HOST;
	if (work->hosts > MAX_USERS_HOSTS)
		return fail("your own profile can name at most %d hosts; name their networks", MAX_USERS_HOSTS);
	return ++work->values <= MAX_USERS_VALUES ||
	       fail("your own profile can have at most %d values; name directories and networks", MAX_USERS_VALUES);
}

static bool has_values(const struct rule *rule)
{
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (rule->values[id].count)
			return true;
	return false;
}

static bool add_to_rule(struct rebuilding *work, struct rule *rule, const char *key, const char *value)
{
	int op;

	if (same(key, "op") && !has_values(rule))
		return (op = find_operation(value)) >= 0 && (rule->ops |= 1U << op);
	if (same(key, "id"))
		return check_rule_id(rule->id = value);
	if (same(key, "hint") && strlen(value) <= MAX_TEXT_LENGTH)
		return (rule->hint = value);
	if (same(key, "errno"))
		return (rule->error = find_errno(value)) > 0;
	if (same(key, "follow_links"))
		return rule_follow_links(rule);
	if (same(key, "only_private"))
		return rule_keep_to_private(rule);
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (same(key, selectors[id].key))
			return add_value(work, rule, id, value);
	return fail("it was parsed wrongly");
}

static bool begin_rule(const struct rebuilding *work, const char *verdict)
{
	struct profile *profile = work->profile;

	FOR_EACH_WRITTEN_VERDICT(each) {
		if (same(verdict, verdicts[each].name) && profile->rules.count < MAX_RULES) {
			APPEND(profile->rules, {.id = format("rule-%zu", profile->rules.count + 1),
						.origin = work->origin,
						.verdict = each,
						.error = EPERM});
			return true;
		}
	}
	return fail("it was parsed wrongly");
}

static bool add_pair(struct rebuilding *work, const char *key, const char *value)
{
	struct profile *profile = work->profile;
	const char *setting = after_prefix(key, "otherwise-"), *equals = strchrnul(value, '=');
	uint64_t line;
	int op;

	if (same(key, "line") && parse_number(value, INT32_MAX, &line))
		return (work->origin = format("%s:%d", profile->file, (int)line));
	if (same(key, "mode"))
		return parse_setting(value, "enforce", "audit", &profile->audit_mode);
	if (same(key, "include")) {
		APPEND(profile->includes, {value, work->origin});
		return check_include(value);
	}
	if (setting)
		return (op = find_operation(value)) >= 0 &&
		       parse_setting(setting, "allow", "deny", &profile->otherwise_denies[op]);
	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		if (same(key, environment_keys[part]))
			return environment_add(&profile->environment, part, copy_text(value, (size_t)(equals - value)),
					       equals + !!*equals);
	if (same(key, "rule"))
		return begin_rule(work, value);
	return profile->rules.count ? add_to_rule(work, &profile->rules.items[profile->rules.count - 1], key, value)
				    : fail("it was parsed wrongly");
}

bool users_profile_rebuild(struct profile *profile, const char *flat, size_t size)
{
	struct rebuilding work = {profile, .origin = profile->file};

	profile->is_users = true;
	for (const char *key = flat, *value; key < flat + size; key = value + strlen(value) + 1) {
		if ((value = key + strlen(key) + 1) >= flat + size || size > MAX_FLAT_SIZE)
			return fail("%s: it was parsed wrongly", profile->file);
		if (!add_pair(&work, key, value))
			return fail_within("%s", work.origin);
	}
	return true;
}

struct parsing {
	const char *name, *file, *text;
	uid_t owner;
};

/* With a uid that is not the user's, the user can neither trace nor signal it. */
static bool give_up_root(uid_t owner)
{
	uid_t nobody = KRSI_NOBODY_UID - (owner == KRSI_NOBODY_UID);

	return (setgroups(0, NULL) == 0 && setresgid(nobody, nobody, nobody) == 0 &&
		setresuid(nobody, nobody, nobody) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
	       fail("can't give up root to read a user's profile: %m");
}

static bool parse_without_privilege(const void *argument)
{
	const struct parsing *parsing = argument;
	struct profile profile = {.name = after_prefix(parsing->name, USERS_PREFIX)};
	const char *text;
	size_t size;

	if (geteuid() == 0 && !give_up_root(parsing->owner))
		return false;
	if (!(text = from_base64(parsing->text, &size)))
		return fail("%s was damaged on its way here; submit it again", parsing->file);
	if (!profile_parse(&profile, parsing->file, text, size))
		return false;
	if (profile.is_block)
		return fail(
			"%s: your own profile can't be a block; remove \"block\", and include the profile that it goes with",
			parsing->file);
	FOR_EACH(rule, profile.rules)
		if (rule->alerts || rule->is_detailed)
			return fail("%s: only the site's profiles can have '%s'; remove it", rule->origin,
				    rule->alerts ? "alert" : "detail");
	text = users_profile_flatten(&profile, &size);
	return fwrite(text, 1, size, stdout) == size;
}

bool users_profile_read(struct profile *profile, const char *name, const char *file, const char *text, uid_t owner)
{
	struct subprocess parser;

	*profile = (struct profile){.name = name, .file = file};
	subprocess_start(&parser, parse_without_privilege, &(struct parsing){name, file, text, owner});
	return subprocess_finish(&parser, deadline_within(PARSE_TIMEOUT)) &&
	       users_profile_rebuild(profile, parser.output, parser.size);
}
