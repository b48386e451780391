/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/profile_text.h"

#include <errno.h>

#include "cli/rows.h"

static const char *selector_summary(const struct rule *rule)
{
	strings parts = {0};

	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (rule->values[id].count)
			APPEND(parts, format("%s=%s", selectors[id].key, join(rule->values[id], ",")));
	if (rule->follows_links)
		APPEND(parts, "follow_links=true");
	if (rule->is_only_private)
		APPEND(parts, "only_private=true");
	if (rule->alerts)
		APPEND(parts, "alert=true");
	if (rule->is_detailed)
		APPEND(parts, "detail=full");
	if (rule->error != EPERM)
		APPEND(parts, format("errno=%s", errno_name(rule->error)));
	return parts.count ? join(parts, " ") : "any";
}

json_t *rule_rows(const struct profile *profile)
{
	json_t *rows = json_array();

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
	return rows;
}

strings environment_lines(const struct profile *profile)
{
	strings lines = {0};

	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		if (profile->environment.parts[part].count)
			APPEND(lines, format("Environment, %s: %s", environment_keys[part],
					     printable(join(profile->environment.parts[part], " "))));
	return lines;
}

void print_profile(const struct profile *profile)
{
	strings lines = environment_lines(profile);

	printf("%s%s%s\n", printable(profile->name), profile->description ? ": " : "",
	       printable(profile->description ? profile->description : ""));
	if (profile->file)
		printf("File:    %s\n", printable(profile->file));
	printf("Mode:    %s\nSHA-256: %s\n\n",
	       profile->audit_mode == SET_ON ? "audit (records what it would deny, and denies nothing)" : "enforce",
	       profile_digest(profile));
	print_table(rule_rows(profile), RULE_COLUMNS);
	puts("\n" HOW_RULES_APPLY);
	FOR_EACH(line, lines)
		puts(*line);
}

json_t *describe_profile(const struct profile *profile)
{
	json_t *object = profile_json(profile);

	set_text(object, "name", profile->name);
	set_text(object, "file", profile->file);
	set_text(object, "sha256", profile_digest(profile));
	return object;
}
