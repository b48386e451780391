/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "suggest/paths.h"

#include <ctype.h>
#include <inttypes.h>

#include "util/files.h"

/* This many in one directory suggest that the next run will use others. */
#define MANY 3
#define FIRST_TELLING_ID 10000
#define DIGITS "0123456789"

/* The longest start of a path that a rule can name and that will be there next time. */
static const char *nameable_prefix(const char *path)
{
	strings names = words(path, "/");
	size_t count = 0;

	if (after_prefix(path, "/proc/") && names.count > 1 && !names.items[1][strspn(names.items[1], DIGITS)])
		return "/proc";
	while (count < names.count && !strchr(names.items[count], '*') && !strstr(names.items[count], "${") &&
	       !strstr(names.items[count], "\xef\xbf\xbd") && same(printable(names.items[count]), names.items[count]))
		count++;
	return format("/%s", join((strings){names.items, count}, "/"));
}

static bool holds_home(const char *path, const struct job_facts *job)
{
	return path_beneath(job->home ?: "/home", path);
}

static const char *temporary_root(const char *path)
{
	strings roots = STRINGS("/tmp", "/var/tmp", "/dev/shm");

	FOR_EACH(root, roots)
		if (path_beneath(path, *root))
			return *root;
	return NULL;
}

/* Each of these holds much that has nothing to do with the rest. */
static bool is_mixed(const char *directory, const struct need *need)
{
	const char *in_home = need->job->home ? path_beneath(directory, need->job->home) : NULL;

	if (in_home)
		return !*in_home || path_beneath(in_home, "/.ssh") ||
		       contains(STRINGS("/.cache", "/.config", "/.local", "/.local/share", "/.local/state"), in_home);
	return holds_home(directory, need->job) ||
	       same(directory_of(directory), directory_of(need->job->home ?: "/home/")) ||
	       (words(directory, "/").count < 2 && !temporary_root(directory)) ||
	       contains(STRINGS("/usr/bin", "/usr/sbin", "/usr/local/bin", "/var/lib", "/var/spool", "/var/log",
				"/run/user"),
			directory);
}

static bool is_systems(const char *path)
{
	return contains(STRINGS("dev", "etc", "proc", "run", "sys", "usr", "var"),
			copy_text(path + 1, strcspn(path + 1, "/")));
}

static bool opens_too_much(const char *path, const struct need *need)
{
	const char *in_home = need->job->home ? path_beneath(path, need->job->home) : NULL;

	if (in_home)
		return is_mixed(path, need) && !after_prefix(in_home, "/.ssh/");
	return is_mixed(path, need) && !is_systems(path);
}

static bool may_widen_to(const char *directory, const struct need *need, denies guarded)
{
	return !is_mixed(directory, need) && !uncovers_more(guarded, directory, need);
}

static const char *with_number(const char *name, uint64_t number, const char *variable)
{
	const char *digits = format("%" PRIu64, number);

	for (const char *at = name; *(at += strcspn(at, DIGITS)); at += strspn(at, DIGITS))
		if (strspn(at, DIGITS) == strlen(digits) && after_prefix(at, digits) &&
		    (at == name || strchr("-_.", at[-1])))
			return format("%.*s%s%s", (int)(at - name), name, variable, at + strlen(digits));
	return name;
}

static const char *name_with_variables(const char *name, const struct job_facts *job)
{
	if (same(name, job->user))
		return "${user}";
	if (same(name, job->account))
		return "${account}";
	return with_number(with_number(name, job->id, "${job}"), job->uid, "${uid}");
}

static const char *with_variables(const char *path, const struct need *need, bool is_made)
{
	struct job_facts facts = *need->job, *job = &facts;
	const char *rest = job->home && strlen(job->home) > 1 ? path_beneath(path, job->home) : NULL;
	strings names = split(rest ? rest : path, '/');

	/* A small number elsewhere is a version. */
	if (!is_made && job->id < FIRST_TELLING_ID)
		job->id = UINT64_MAX;
	FOR_EACH(name, names)
		*name = name_with_variables(*name, job);
	return format("%s%s", rest ? "${home}" : "", join(names, "/"));
}

static int kind_of(unsigned char letter)
{
	return isdigit(letter) ? 1 : isupper(letter) ? 2 : islower(letter) ? 3 : 0;
}

/* As mktemp, a pid or a time would make it. */
static bool looks_temporary(const char *name, const struct job_facts *job)
{
	strings parts = words(name_with_variables(name, job), "._-${}");

	FOR_EACH(part, parts) {
		size_t changes = 0, length = strlen(*part);

		for (size_t i = 1; i < length; i++)
			changes += kind_of((*part)[i]) != kind_of((*part)[i - 1]);
		if ((length >= 6 && changes >= 3) || (length >= 4 && strspn(*part, DIGITS) == length) ||
		    (length >= 6 && part > parts.items && same(part[-1], "tmp")))
			return true;
	}
	return strlen(name) >= 9 && after_prefix(name + (*name == '.'), "tmp");
}

/* NULL if it has no name that looks so. */
static const char *before_temporary(const char *path, const struct job_facts *job)
{
	const char *rest = (job->home ? path_beneath(path, job->home) : NULL) ?: path;

	for (const char *slash = rest; slash && *slash; slash = strchr(slash + 1, '/'))
		if (looks_temporary(copy_text(slash + 1, strcspn(slash + 1, "/")), job))
			return copy_text(path, (size_t)(slash - path) + (slash == path));
	return NULL;
}

static bool makes_files(const struct need *need)
{
	return need->op == KRSI_OP_WRITE ||
	       (need->op == KRSI_OP_SET_MODE && after_prefix(need->choices[SELECTOR_BITS] ?: "", "other"));
}

static bool uses_software(const struct need *need)
{
	return need->op == KRSI_OP_READ || need->op == KRSI_OP_EXEC;
}

/* The root of a virtual or conda environment, or failing that its packages. */
static const char *python_tree(const char *path, const struct need *need, denies guarded)
{
	const char *library = strstr(path, "/lib/python") ?: strstr(path, "/lib64/python"),
		   *packages = strstr(path, "/site-packages"), *root;

	if (!library || !packages)
		return NULL;
	root = copy_text(path, (size_t)(library - path));
	if (uses_software(need) && may_widen_to(root, need, guarded))
		return root;
	root = copy_text(path, (size_t)(packages - path) + strlen("/site-packages"));
	return may_widen_to(root, need, guarded) ? root : NULL;
}

static const char *socket_name(const struct need *need)
{
	const char *path = *need->path == '@' ? format("/%s", need->path) : need->path;

	return *path == '/' && !same(path, "/@") &&
			       same(nameable_prefix(path), format("/%s", join(words(path, "/"), "/"))) &&
			       !before_temporary(path, need->job)
		       ? need->path
		       : NULL;
}

static const char *stable_path(const struct need *need, denies guarded)
{
	const char *path, *wider;

	/* A wider path would reach other processes' sockets. */
	if (need->op == KRSI_OP_UNIX_CONNECT)
		return socket_name(need);
	if (*need->path != '/')
		return NULL;
	path = nameable_prefix(need->path);
	if (!makes_files(need) && !uses_software(need))
		return holds_home(path, need->job) ? NULL : path;
	if ((wider = temporary_root(path) ?: python_tree(path, need, guarded)) && may_widen_to(wider, need, guarded))
		return wider;
	/* Only what the job makes has a new name each time. */
	if (makes_files(need) && (wider = before_temporary(path, need->job)))
		return may_widen_to(wider, need, guarded) ? wider : NULL;
	if (makes_files(need) && same(path, need->path) && may_widen_to(directory_of(path), need, guarded))
		return directory_of(path);
	/* The job listed it, and a rule would open all that is in it. */
	return holds_home(path, need->job) || opens_too_much(path, need) ? NULL : path;
}

/* Returns true if any became its directory. */
static bool widen_crowded(needs all, const char **paths, denies guarded)
{
	json_t *crowds = json_object();
	bool has_widened = false;

	for (size_t i = 0; i < all.count; i++)
		if (paths[i] && uses_software(&all.items[i]))
			set_flag(get_or_add(crowds, format("%u %s", all.items[i].op, directory_of(paths[i]))), paths[i],
				 true);
	for (size_t i = 0; i < all.count; i++) {
		const char *directory = paths[i] ? directory_of(paths[i]) : NULL;

		if (directory &&
		    json_object_size(json_object_get(crowds, format("%u %s", all.items[i].op, directory))) >= MANY &&
		    may_widen_to(directory, &all.items[i], guarded))
			paths[i] = directory, has_widened = true;
	}
	return has_widened;
}

/* What the job reads where it writes, it may have made. `written` has what each path that it wrote became. */
static void follow_writes(const json_t *written, const struct need *need, const char **path, denies guarded)
{
	for (const char *above = need->path; strchr(above + 1, '/'); above = directory_of(above)) {
		const json_t *wider = json_object_get(written, above);

		if (json_is_null(wider))
			*path = NULL;
		else if (wider && *path && path_beneath(*path, json_string_value(wider)) &&
			 may_widen_to(json_string_value(wider), need, guarded))
			*path = json_string_value(wider);
	}
}

static bool is_within(const json_t *written, const char *path)
{
	while (!json_object_get(written, path) && strchr(path + 1, '/'))
		path = directory_of(path);
	return json_object_get(written, path);
}

static bool has_own_path(const struct need *need)
{
	return need->path && !need->is_general;
}

void stabilise_paths(needs all, denies guarded)
{
	const char **paths = allocate((all.count + 1) * sizeof(*paths));
	json_t *written = json_object();

	for (size_t i = 0; i < all.count; i++) {
		if (!has_own_path(&all.items[i]))
			continue;
		paths[i] = stable_path(&all.items[i], guarded);
		if (all.items[i].op == KRSI_OP_WRITE)
			json_object_set_new(written, all.items[i].path, paths[i] ? json_string(paths[i]) : json_null());
	}
	for (size_t i = 0; i < all.count; i++)
		if (paths[i] && uses_software(&all.items[i]))
			follow_writes(written, &all.items[i], &paths[i], guarded);
	while (widen_crowded(all, paths, guarded))
		continue;
	for (size_t i = 0; i < all.count; i++)
		if (has_own_path(&all.items[i]))
			all.items[i].path = paths[i] && *paths[i] == '/'
						    ? with_variables(paths[i], &all.items[i],
								     !uses_software(&all.items[i]) ||
									     is_within(written, all.items[i].path))
						    : paths[i];
}

strings without_covered(strings paths)
{
	json_t *all = json_object();
	strings kept = {0};

	FOR_EACH(path, paths)
		set_flag(all, *path, true);
	FOR_EACH(path, paths) {
		const char *above = *path;
		bool covered = false;

		while (!covered && *above != '@' && strchr(above + 1, '/'))
			covered = get_flag(all, above = directory_of(above));
		if (!covered)
			APPEND(kept, *path);
	}
	return kept;
}
