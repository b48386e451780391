/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/edits.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool unset_matches(const char *glob, const struct task_variables *variables)
{
	size_t at = 0;

	/* A removal may move the list. */
	for (char **list; (list = variables->list(variables->context)) && list[at];) {
		char *name = strndup(list[at], strcspn(list[at], "="));
		bool matches = name && *name && strchr(list[at], '=') && fnmatch(glob, name, 0) == 0,
		     failed = !name || (matches && !variables->put(variables->context, name, NULL));

		free(name);
		if (failed)
			return false;
		at += !matches;
	}
	return true;
}

/* A value that names a scratch directory came from another job, or another node. */
static bool is_users_own(const char *name, const struct task_variables *variables)
{
	size_t length = strlen(name);

	for (char **entry = variables->list(variables->context); entry && *entry; entry++)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return strncmp(*entry + length + 1, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) != 0;
	return false;
}

/* Only another's directory of that name would be a danger. */
static bool make_scratch(const char *path)
{
	struct stat status;

	return mkdir(path, 0700) == 0 || errno != EEXIST ||
	       (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid());
}

static bool check_private(const char *path, const char *shared)
{
	struct stat status = {0};
	char seen[64];

	stat(path, &status);
	snprintf(seen, sizeof(seen), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	if (strcmp(seen, shared) != 0)
		return true;
	fprintf(stderr,
		"krsi: the job shares %s with the node, though Slurm's configuration says not; ask your administrators to restart slurmd here\n",
		path);
	return false;
}

static bool apply(char *edit, const struct task_variables *variables)
{
	char *name = edit + 1, *equals = strchr(edit, '=');

	if (*edit == EDIT_SCRATCH)
		return make_scratch(name);
	if (*edit == EDIT_UNSET)
		return unset_matches(name, variables);
	if (!equals)
		return false;
	*equals = 0;
	if (*edit == EDIT_PRIVATE)
		return check_private(equals + 1, name);
	/* A name may be there twice, and programs differ in which they read. */
	return (*edit == EDIT_DEFAULT && is_users_own(name, variables)) ||
	       (variables->put(variables->context, name, NULL) && variables->put(variables->context, name, equals + 1));
}

bool edits_apply(const char *encoded, const struct task_variables *variables)
{
	size_t size = strlen(encoded) / 2, at = 0;
	char *edits = calloc(size + 1, 1);
	bool works = edits;

	for (size_t i = 0; works && i < size; i++)
		edits[i] = (char)strtol((char[]){encoded[2 * i], encoded[2 * i + 1], 0}, NULL, 16);
	for (size_t length; works && at < size; at += length + 1) {
		length = strlen(edits + at);
		works = apply(edits + at, variables);
	}
	free(edits);
	return works;
}
