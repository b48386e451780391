/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a profile file. policies/profile.schema.json describes the same format. */
#include <errno.h>

#include "policy/json_file.h"
#include "policy/profile.h"

/* A value, and where it stands. */
struct item {
	const struct json_file *json_file;
	const char *key;
	json_t *value;
	const json_t *container;
	size_t position;
};

typedef LIST(struct item) items;

static const char *position_of(const struct item *item)
{
	return json_file_position(item->json_file, item->container, item->position);
}

#define fail_at(item, ...) (set_error(__VA_ARGS__), fail_within("%s", position_of(item)))
#define failed_at(item) fail_within("%s", position_of(item))

static const struct item *member_named(items members, const char *key)
{
	FOR_EACH(member, members)
		if (same(member->key, key))
			return member;
	return NULL;
}

/* Keys come back in lower case. Each must be one of `known`. */
static bool read_members(const struct item *object, strings known, items *members)
{
	const char *key;
	json_t *value;

	if (!json_is_object(object->value))
		return fail_at(object, "%s must be an object, in { }", object->key);
	json_object_foreach(object->value, key, value) {
		struct item member = {object->json_file, lower_case(key), value, object->value, members->count};

		if (!contains(known, member.key))
			return fail_at(&member, "unknown key '%.80s'%s", key, suggestion(key, known));
		if (member_named(*members, member.key))
			return fail_at(&member, "duplicate key '%s'; keep one", member.key);
		APPEND(*members, member);
	}
	return true;
}

static bool read_text(const struct item *item, const char **text)
{
	*text = json_string_value(item->value);
	return *text || fail_at(item, "'%s' must be text, in double quotes", item->key);
}

static bool check_boolean(const struct item *item)
{
	return json_is_boolean(item->value) || fail_at(item, "'%s' must be true or false, without quotes", item->key);
}

static bool read_prose(const struct item *item, const char **text)
{
	return !item || (read_text(item, text) &&
			 (strlen(*text) <= MAX_TEXT_LENGTH ||
			  fail_at(item, "'%s' is longer than the limit of %d bytes", item->key, MAX_TEXT_LENGTH)));
}

/* A single value stands for a list of one. */
static bool read_list(const struct item *list, items *elements)
{
	json_t *value;
	size_t index;

	if (!json_is_array(list->value))
		APPEND(*elements, *list);
	json_array_foreach(list->value, index, value)
		APPEND(*elements, {list->json_file, list->key, value, list->value, index});
	return elements->count || fail_at(list, "'%s' is an empty list; give it a value, or remove the key", list->key);
}

static bool read_verdict(const struct item *item, items members, struct rule *rule)
{
	const struct item *verdict = NULL;
	items names = {0};

	FOR_EACH_WRITTEN_VERDICT(i) {
		const struct item *member = member_named(members, verdicts[i].name);

		if (member && verdict)
			return fail_at(member, "a rule has one verdict, not '%s' and '%s'; make it two rules",
				       verdict->key, member->key);
		if (member) {
			verdict = member;
			rule->verdict = i;
		}
	}
	if (!verdict)
		return fail_at(item,
			       "this rule has no verdict; add \"allow\", \"deny\" or \"audit\" with an operation");
	if (!read_list(verdict, &names))
		return false;
	FOR_EACH(name, names) {
		const char *text;
		int op;

		if (!read_text(name, &text))
			return false;
		if ((op = find_operation(text)) < 0)
			return failed_at(name);
		rule->ops |= 1U << op;
	}
	return true;
}

static const char *selectors_of(enum krsi_op op)
{
	strings keys = {0};

	for (int selector = 0; selector < SELECTOR_COUNT; selector++)
		if (operation_takes(op, selector))
			APPEND(keys, selectors[selector].key);
	return join(keys, ", ");
}

static bool read_selector(const struct item *item, enum selector_id selector, struct rule *rule)
{
	items values = {0};

	FOR_EACH_OP(op, rule->ops)
		if (!operation_takes(op, selector))
			return fail_at(item, "'%s' doesn't take '%s'; it takes: %s", operations[op].name, item->key,
				       selectors_of(op));
	if (selectors[selector].kind == TAKES_BOOLEAN)
		return check_boolean(item) && rule_add_value(rule, selector, json_line(item->value));
	if (!read_list(item, &values))
		return false;
	FOR_EACH(value, values) {
		const char *text;

		if (selector == SELECTOR_SIGNALS && json_is_integer(value->value))
			text = json_line(value->value);
		else if (!read_text(value, &text))
			return false;
		if (!rule_add_value(rule, selector, text))
			return failed_at(value);
	}
	return true;
}

static bool read_id(const struct item *item, const struct profile *profile, struct rule *rule)
{
	if (!read_text(item, &rule->id))
		return false;
	if (!check_rule_id(rule->id))
		return failed_at(item);
	FOR_EACH(earlier, profile->rules)
		if (same(earlier->id, rule->id))
			return fail_as(ERROR_DUPLICATE_ID, "%s: the id '%s' is already used at %s; choose another",
				       position_of(item), rule->id, earlier->origin);
	return true;
}

static bool read_recording(items members, struct rule *rule)
{
	const struct item *alert = member_named(members, "alert"), *detail = member_named(members, "detail");
	const char *text;

	if ((alert && !check_boolean(alert)) || (detail && !read_text(detail, &text)))
		return false;
	if (detail && !same(lower_case(text), "full"))
		return fail_at(detail, "'detail' can only be \"full\"");
	rule->alerts = alert && json_is_true(alert->value);
	rule->is_detailed = detail;
	if (rule->verdict != KRSI_ALLOW || (!rule->alerts && !detail))
		return true;
	return fail_at(detail ?: alert, "an allow rule leaves no record; put an audit rule with '%s' before it",
		       (detail ?: alert)->key);
}

/* `member` may be NULL. */
static bool read_switch(const struct item *member, struct rule *rule, bool (*turn_on)(struct rule *))
{
	return !member ||
	       (check_boolean(member) && (!json_is_true(member->value) || turn_on(rule) || failed_at(member)));
}

static bool read_rule(const struct item *item, struct profile *profile)
{
	struct rule rule = {.origin = position_of(item), .error = EPERM};
	strings known = words("allow deny audit id comment hint errno follow_links only_private alert detail", " ");
	const struct item *member;
	items members = {0};
	const char *text;

	for (int selector = 0; selector < SELECTOR_COUNT; selector++)
		APPEND(known, selectors[selector].key);
	if (!read_members(item, known, &members) || !read_verdict(item, members, &rule))
		return false;
	for (int selector = 0; selector < SELECTOR_COUNT; selector++)
		if ((member = member_named(members, selectors[selector].key)) &&
		    !read_selector(member, selector, &rule))
			return false;

	rule.id = format("%s-%zu", profile->name, profile->rules.count + 1);
	if ((member = member_named(members, "id")) && !read_id(member, profile, &rule))
		return false;
	if ((member = member_named(members, "errno"))) {
		if (!read_text(member, &text))
			return false;
		if ((rule.error = find_errno(text)) < 0)
			return failed_at(member);
	}
	if (!read_switch(member_named(members, "follow_links"), &rule, rule_follow_links) ||
	    !read_switch(member_named(members, "only_private"), &rule, rule_keep_to_private) ||
	    !read_recording(members, &rule))
		return false;
	if ((member = member_named(members, "comment")) && !read_text(member, &text))
		return false;
	if (!read_prose(member_named(members, "hint"), &rule.hint))
		return false;
	APPEND(profile->rules, rule);
	return true;
}

static bool read_rules(const struct item *list, struct profile *profile)
{
	items rules = {0};

	if (!json_is_array(list->value))
		return fail_at(list, "'rules' must be a list, in [ ]");
	if (json_array_size(list->value) > MAX_RULES)
		return fail_at(list,
			       "there are %zu rules, and the limit is %d; merge rules that differ only in their values",
			       json_array_size(list->value), MAX_RULES);
	if (!read_list(list, &rules))
		return false;
	FOR_EACH(rule, rules) {
		rule->key = "a rule";
		if (!read_rule(rule, profile))
			return false;
	}
	return true;
}

static bool read_includes(const struct item *list, struct profile *profile)
{
	items names = {0};

	if (!read_list(list, &names))
		return false;
	FOR_EACH(item, names) {
		const char *name;

		if (!read_text(item, &name))
			return false;
		if (!check_include(name))
			return failed_at(item);
		APPEND(profile->includes, {name, position_of(item)});
	}
	return true;
}

static bool read_setting(const struct item *item, const char *off, const char *on, enum setting *setting)
{
	const char *text;

	return read_text(item, &text) && (parse_setting(text, off, on, setting) || failed_at(item));
}

static bool read_otherwise(const struct item *item, struct profile *profile)
{
	items members = {0};

	if (!read_members(item, operation_names(), &members))
		return false;
	FOR_EACH(member, members)
		if (!read_setting(member, "allow", "deny", &profile->otherwise_denies[find_operation(member->key)]))
			return false;
	return true;
}

/* Variables' names keep their letter case. */
static bool read_variables(const struct item *object, items *variables)
{
	const char *key;
	json_t *value;

	if (!json_is_object(object->value))
		return fail_at(object, "'%s' must be an object, as in {\"NAME\": \"value\"}", object->key);
	json_object_foreach(object->value, key, value)
		APPEND(*variables, {object->json_file, key, value, object->value, variables->count});
	return true;
}

static bool read_environment(const struct item *item, struct environment *environment)
{
	items members = {0};

	if (!read_members(item, (strings){(const char **)environment_keys, ENVIRONMENT_PARTS}, &members))
		return false;
	for (int part = 0; part < ENVIRONMENT_PARTS; part++) {
		const struct item *member = member_named(members, environment_keys[part]);
		bool is_glob = part == ENVIRONMENT_UNSET;
		items entries = {0};
		const char *text;

		if (member && !(is_glob ? read_list : read_variables)(member, &entries))
			return false;
		FOR_EACH(entry, entries) {
			if (!read_text(entry, &text))
				return false;
			if (!environment_add(environment, part, is_glob ? text : entry->key, text))
				return failed_at(entry);
		}
	}
	return true;
}

static bool read_test(const struct item *item, struct profile *profile)
{
	strings needed = words("expect op target", " "), expectations = words("allow deny audit", " ");
	json_t *keys = json_object();
	items members = {0};
	const char *text;

	if (!read_members(item, words(TEST_KEYS " " TEST_OPTIONS " " TEST_FLAGS, " "), &members))
		return false;
	FOR_EACH(member, members) {
		if (contains(words(TEST_FLAGS, " "), member->key)) {
			if (!check_boolean(member))
				return false;
			set_flag(keys, member->key, json_is_true(member->value));
			continue;
		}
		if (json_is_integer(member->value))
			text = json_line(member->value);
		else if (!read_text(member, &text))
			return false;
		if (same(member->key, "expect") && !contains(expectations, text = lower_case(text)))
			return fail_at(member, "a test can't expect '%.80s'%s", text, suggestion(text, expectations));
		if (same(member->key, "op") && find_operation(text) < 0)
			return failed_at(member);
		set_text(keys, member->key, text);
	}
	FOR_EACH(key, needed)
		if (!get_text(keys, *key))
			return fail_at(
				item,
				"this test has no '%s'; write {\"expect\": \"deny\", \"op\": \"read\", \"target\": \"/x\"}",
				*key);
	APPEND(profile->tests, {keys, position_of(item)});
	return true;
}

static bool read_tests(const struct item *list, struct profile *profile)
{
	items tests = {0};

	if (!read_list(list, &tests))
		return false;
	if (tests.count > MAX_TESTS)
		return fail_at(list, "there are %zu tests, and the limit is %d", tests.count, MAX_TESTS);
	FOR_EACH(test, tests) {
		test->key = "a test";
		if (!read_test(test, profile))
			return false;
	}
	return true;
}

static bool read_member(const struct item *item, struct profile *profile)
{
	const char *ignored;

	if (same(item->key, "version"))
		return (json_is_number(item->value) && json_number_value(item->value) == PROFILE_VERSION) ||
		       fail_at(item, "this release reads \"version\": %d, not %.40s", PROFILE_VERSION,
			       json_line(item->value));
	if (same(item->key, "description"))
		return read_prose(item, &profile->description);
	if (same(item->key, "mode"))
		return read_setting(item, "enforce", "audit", &profile->audit_mode);
	if (same(item->key, "block")) {
		profile->is_block = json_is_true(item->value);
		return check_boolean(item);
	}
	if (same(item->key, "include"))
		return read_includes(item, profile);
	if (same(item->key, "rules"))
		return read_rules(item, profile);
	if (same(item->key, "otherwise"))
		return read_otherwise(item, profile);
	if (same(item->key, "environment"))
		return read_environment(item, &profile->environment);
	if (same(item->key, "tests"))
		return read_tests(item, profile);
	return read_text(item, &ignored);
}

bool profile_parse(struct profile *profile, const char *file, const char *text, size_t size)
{
	strings known =
		words("version description mode block include rules otherwise environment tests comment $schema", " ");
	struct json_file json_file;
	items members = {0};

	profile->file = file;
	if (!json_file_parse(&json_file, file, text, size) ||
	    !read_members(&(struct item){.json_file = &json_file, .key = "a profile", .value = json_file.root}, known,
			  &members))
		return false;
	FOR_EACH(member, members)
		if (!read_member(member, profile))
			return false;
	return member_named(members, "version") || fail("%s:1: add \"version\": %d", file, PROFILE_VERSION);
}
