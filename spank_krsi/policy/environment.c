/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/environment.h"

#include <ctype.h>
#include <fnmatch.h>

#include "plugin/edits.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define MAX_VARIABLE_NAME 255
#define MAX_VARIABLE_VALUE 4095

const char *const environment_keys[ENVIRONMENT_PARTS] = {"unset", "default", "set"};

static const char *name_of(const char *entry)
{
	return copy_text(entry, strcspn(entry, "="));
}

static bool has_name(strings entries, const char *name)
{
	FOR_EACH(entry, entries)
		if (same(name_of(*entry), name))
			return true;
	return false;
}

static bool append(struct environment *environment, enum environment_part part, const char *entry)
{
	size_t count = 0;

	add_once(&environment->parts[part], entry);
	for (int each = 0; each < ENVIRONMENT_PARTS; each++)
		count += environment->parts[each].count;
	return count <= MAX_ENVIRONMENT_ENTRIES ||
	       fail("'environment' has more than the limit of %d entries", MAX_ENVIRONMENT_ENTRIES);
}

bool environment_add(struct environment *environment, enum environment_part part, const char *name, const char *value)
{
	bool is_glob = part == ENVIRONMENT_UNSET;
	size_t length = strspn(name, is_glob ? NAME_CHARACTERS "*?[]!%-" : NAME_CHARACTERS);
	const char *sample = value;

	if (!length || length > MAX_VARIABLE_NAME || name[length] || isdigit((unsigned char)*name))
		return fail("'%.80s' is not a variable's name; use letters, digits and '_'%s, without '$'", name,
			    is_glob ? ", with '*' for any" : "");
	if (is_glob)
		return append(environment, part, name);
	if (strlen(value) > MAX_VARIABLE_VALUE)
		return fail("the value of %s is longer than the limit of %d bytes", name, MAX_VARIABLE_VALUE);
	if (has_name(environment->parts[part], name))
		return fail("%s is given twice; keep one", name);
	return substitute(&sample, &sample_job) && append(environment, part, format("%s=%s", name, value));
}

static bool decides(const struct environment *environment, const char *name)
{
	FOR_EACH(glob, environment->parts[ENVIRONMENT_UNSET])
		if (fnmatch(*glob, name, 0) == 0)
			return true;
	return has_name(environment->parts[ENVIRONMENT_SET], name) ||
	       has_name(environment->parts[ENVIRONMENT_DEFAULT], name);
}

bool environment_include(struct environment *outer, const struct environment *inner)
{
	struct environment kept = {0};

	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		FOR_EACH(entry, inner->parts[part])
			if (part == ENVIRONMENT_UNSET || !decides(outer, name_of(*entry)))
				APPEND(kept.parts[part], *entry);
	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		FOR_EACH(entry, kept.parts[part])
			if (!append(outer, part, *entry))
				return false;
	return true;
}

json_t *environment_json(const struct environment *environment)
{
	json_t *object = json_object();

	if (environment->parts[ENVIRONMENT_UNSET].count)
		set_strings(object, environment_keys[ENVIRONMENT_UNSET], environment->parts[ENVIRONMENT_UNSET]);
	for (int part = ENVIRONMENT_DEFAULT; part < ENVIRONMENT_PARTS; part++)
		FOR_EACH(entry, environment->parts[part])
			set_text(get_or_add(object, environment_keys[part]), name_of(*entry), strchr(*entry, '=') + 1);
	return json_object_size(object) ? object : NULL;
}

bool environment_edits(const struct environment *environment, const struct job_facts *job, strings *edits)
{
	static const char kinds[ENVIRONMENT_PARTS] = {EDIT_UNSET, EDIT_DEFAULT, EDIT_SET};

	for (int part = 0; part < ENVIRONMENT_PARTS; part++) {
		FOR_EACH(entry, environment->parts[part]) {
			const char *text = *entry;

			if (!substitute(&text, job))
				return fail_within("environment: %s", name_of(*entry));
			APPEND(*edits, format("%c%s", kinds[part], text));
		}
	}
	return true;
}
