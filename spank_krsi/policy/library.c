/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/library.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/digest.h"
#include "util/files.h"

#define MAX_INCLUDE_DEPTH 32
#define EXTENSION ".json"

static strings search_path(const struct library *library, bool shipped_only)
{
	strings directories = {0};

	if (!shipped_only)
		APPEND(directories, library->policy_dir);
	APPEND(directories, format("%s/profiles", library->shipped_dir));
	APPEND(directories, format("%s/blocks", library->shipped_dir));
	return directories;
}

static char *stem_of(const char *file)
{
	return copy_text(file, strlen(file) - (has_suffix(file, EXTENSION) ? strlen(EXTENSION) : 0));
}

strings library_names(const struct library *library)
{
	strings names = {0}, distinct = {0}, directories = search_path(library, false);

	FOR_EACH(profile, library->line_profiles)
		APPEND(names, profile->name);
	FOR_EACH(directory, directories) {
		strings files = list_directory(*directory);

		FOR_EACH(file, files)
			if (has_suffix(*file, EXTENSION) && check_name("profile", stem_of(*file)))
				APPEND(names, stem_of(*file));
	}
	sort_strings(names);
	FOR_EACH(name, names)
		if (name == names.items || !same(*name, name[-1]))
			APPEND(distinct, *name);
	return distinct;
}

static bool others_may(const char *path, mode_t bit)
{
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & bit);
}

static bool parse_file(const char *path, struct profile *profile, json_t *sources)
{
	size_t size;
	const char *text = read_file(path, MAX_PROFILE_SIZE, &size);

	if (!text)
		return errno != EFBIG && errno != EINVAL && errno != ENOENT &&
		       fail_as(ERROR_UNREADABLE, "%s", last_error());
	profile->is_private = !others_may(path, S_IROTH) || !others_may(directory_of(path), S_IXOTH);
	if (sources)
		set_text(sources, profile->name, to_base64(text, size));
	return profile_parse(profile, path, text, size);
}

static bool parse_copy(const struct library *library, const char *copy, struct profile *profile)
{
	size_t size;
	const char *text = from_base64(copy, &size);

	profile->is_private = true;
	return text &&
	       profile_parse(profile, format("%s/%s" EXTENSION, library->policy_dir, profile->name), text, size);
}

static bool read_from_directories(const struct library *library, bool shipped_only, struct profile *profile)
{
	const json_t *copy = shipped_only ? NULL : json_object_get(library->copies, profile->name);
	strings directories = search_path(library, shipped_only || copy);

	if (library->problem && !shipped_only)
		return fail("%s", library->problem);
	if (json_is_string(copy))
		return parse_copy(library, json_string_value(copy), profile);
	if (library->sources && !shipped_only)
		json_object_set_new(library->sources, profile->name, json_null());
	FOR_EACH(directory, directories) {
		const char *path = format("%s/%s" EXTENSION, *directory, profile->name);
		bool found = exists(path);

		if (!found && errno != ENOENT)
			return fail_as(ERROR_UNREADABLE, "%s: %m", path);
		/* Whoever can remove a site's profile can bring back the shipped one that it shadows. */
		if (!library->skips_owner_checks && exists(*directory) && !check_trusted(*directory))
			return false;
		if (found)
			return (library->skips_owner_checks || check_trusted(path)) &&
			       parse_file(path, profile, *directory == library->policy_dir ? library->sources : NULL);
	}
	return true;
}

static void overlay(struct profile *profile, const struct profile *line)
{
	struct profile file = *profile;

	profile->rules = (__typeof__(profile->rules)){0};
	profile->includes = (__typeof__(profile->includes)){0};
	FOR_EACH(rule, line->rules)
		APPEND(profile->rules, *rule);
	FOR_EACH(rule, file.rules)
		APPEND(profile->rules, *rule);
	FOR_EACH(include, line->includes)
		APPEND(profile->includes, *include);
	FOR_EACH(include, file.includes)
		APPEND(profile->includes, *include);
	if (line->audit_mode)
		profile->audit_mode = line->audit_mode;
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (line->otherwise_denies[op])
			profile->otherwise_denies[op] = line->otherwise_denies[op];
}

bool library_is_newer_name(const char *name)
{
	return contains(words("agent caches workdir-only isolated private-ports learn controlled", " "), name);
}

struct profile *library_line_profile(const struct library *library, const char *name)
{
	const json_t *position = json_object_get(library->line_index, name);

	return position ? &library->line_profiles.items[json_integer_value(position)] : NULL;
}

bool library_is_sites(const struct library *library, const struct profile *profile)
{
	return profile->file && !path_beneath(profile->file, library->shipped_dir);
}

static bool read_if_known(const struct library *library, const char *name, struct profile *profile)
{
	const struct profile *line = library_line_profile(library, name);
	const char *shipped = after_prefix(name, "shipped:");

	*profile = (struct profile){.name = shipped ? shipped : name};
	if (!check_name("profile", profile->name) || !read_from_directories(library, shipped, profile))
		return false;
	profile->name = name;
	if (!line)
		return true;
	if (library_is_newer_name(name) && !library_is_sites(library, profile))
		*profile = (struct profile){.name = name};
	overlay(profile, line);
	profile->file = profile->file ?: line->file;
	return true;
}

bool library_read(const struct library *library, const char *name, struct profile *profile)
{
	return read_if_known(library, name, profile) &&
	       (profile->file || fail("there is no profile '%s'%s", name, suggestion(name, library_names(library))));
}

strings library_choices(const struct library *library)
{
	strings names = library_names(library), choices = {0};
	struct profile profile;

	FOR_EACH(name, names)
		if (!library_read(library, *name, &profile) || !profile.is_block)
			APPEND(choices, *name);
	return choices;
}

struct flattening {
	const struct library *library;
	struct profile *whole;
	strings chain, done;
};

static bool add_part(struct profile *whole, const struct profile *part)
{
	whole->is_private |= part->is_private || part->is_users;
	FOR_EACH(rule, part->rules)
		APPEND(whole->rules, *rule);
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (!whole->otherwise_denies[op])
			whole->otherwise_denies[op] = part->otherwise_denies[op];
	return environment_include(&whole->environment, &part->environment) ||
	       fail_within("%s: with its includes", whole->file);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool add_includes(struct flattening *work, const struct profile *including)
{
	APPEND(work->chain, including->name);
	FOR_EACH(include, including->includes) {
		struct profile part;

		if (contains(work->chain, include->name))
			return fail("%s: include cycle: %s -> %s; %s", include->origin, join(work->chain, " -> "),
				    include->name,
				    same(include->name, including->name)
					    ? format("for the shipped profile, write shipped:%s", include->name)
					    : "remove one of these includes");
		if (work->chain.count > MAX_INCLUDE_DEPTH)
			return fail("%s: includes are nested deeper than the limit of %d", include->origin,
				    MAX_INCLUDE_DEPTH);
		if (contains(work->done, include->name))
			continue;
		APPEND(work->done, include->name);
		if (!library_read(work->library, include->name, &part))
			return part.file ? false : fail_within("%s", include->origin);
		if (!add_part(work->whole, &part))
			return false;
		if (work->whole->rules.count <= MAX_RULES && !add_includes(work, &part))
			return false;
	}
	work->chain.count--;
	return true;
}

static bool check_limits(const struct profile *profile)
{
	size_t paths = 0, addresses = 0;

	FOR_EACH(rule, profile->rules) {
		paths += rule->values[SELECTOR_PATH].count + rule->values[SELECTOR_PROGRAM].count;
		addresses += rule->values[SELECTOR_TO].count + rule->values[SELECTOR_ON].count +
			     rule->values[SELECTOR_FROM].count;
	}
	if (profile->rules.count > MAX_RULES)
		return fail("%s: with its includes, '%s' has more than the limit of %d rules; merge some",
			    profile->file, profile->name, MAX_RULES);
	if (paths > MAX_VALUES)
		return fail("%s: with its includes, '%s' has %zu paths, and the limit is %d; name their directories",
			    profile->file, profile->name, paths, MAX_VALUES);
	return addresses <= MAX_VALUES ||
	       fail("%s: with its includes, '%s' has %zu addresses, and the limit is %d; name their networks",
		    profile->file, profile->name, addresses, MAX_VALUES);
}

bool library_flatten(const struct library *library, strings blocks, struct profile *profile)
{
	struct flattening work = {.library = library, .whole = profile};
	struct profile own = *profile;

	*profile = (struct profile){own.name,	  own.description,	    own.file,	       own.audit_mode,
				    own.is_block, .is_users = own.is_users, .tests = own.tests};
	if (blocks.count)
		profile->name = format("%s" IN_FRONT_OF "%s", join(blocks, IN_FRONT_OF), own.name);
	FOR_EACH(block, blocks)
		APPEND(profile->includes, {*block, "--krsi-policy"});
	if (!add_includes(&work, profile) || !add_part(profile, &own) || !add_includes(&work, &own) ||
	    !check_limits(profile))
		return false;
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (profile->otherwise_denies[op] == SET_ON)
			APPEND(profile->rules, {.id = format("otherwise-%s", operations[op].name),
						.hint = operations[op].hint,
						.origin = profile->file,
						.verdict = KRSI_DENY,
						.ops = 1U << op,
						.error = EPERM,
						.is_otherwise = true});
	return true;
}

bool library_read_choice(const struct library *library, const char *name, struct profile *profile)
{
	if (!read_if_known(library, name, profile))
		return false;
	if (!profile->file)
		return fail_as(ERROR_NO_SUCH_POLICY, "there is no policy '%s'; choose from: %s", name,
			       join(library_choices(library), ", "));
	return !profile->is_block ||
	       fail_as(ERROR_NO_SUCH_POLICY,
		       "'%s' is a block, which goes with a profile, as in %s,restricted; choose from: %s", name, name,
		       join(library_choices(library), ", "));
}

bool library_read_file(const char *path, struct profile *profile)
{
	*profile = (struct profile){.name = stem_of(basename(path))};
	return parse_file(path, profile, NULL);
}
