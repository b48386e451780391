/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/arguments.h"

#include <errno.h>
#include <glob.h>
#include <strings.h>

#include "site/mistakes.h"
#include "site/slurm_conf.h"
#include "util/files.h"
#include "util/json.h"
#include "util/saved.h"

#define INCLUDE "include="
#define MAX_SIZE (4 << 20) /* of all the files */
#define MAX_FILES 4096
#define MAX_DEPTH 8

struct expansion {
	arguments *all;
	const char *directory;
	bool checks_owners;
	json_t *files;
	size_t size;
	int depth;
	const char *first_error;
};

const char *origin_of(const struct argument *argument)
{
	return argument->line ? format("%s:%zu", argument->file, argument->line) : argument->file;
}

static void add_argument(struct expansion *work, struct argument argument);

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_lines(struct expansion *work, const char *path, char *text)
{
	for (size_t number = 1; *text; number++) {
		char *end = text + strcspn(text, "\r\n"), *comment = memchr(text, '#', (size_t)(end - text));
		size_t ending = *end == '\r' && end[1] == '\n' ? 2 : *end != 0;

		*(comment ?: end) = 0;
		for (const char *word; (word = strsep(&text, " \t"));)
			if (*word)
				add_argument(work, (struct argument){word, path, number, comment && !text});
		text = end + ending;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool add_file(struct expansion *work, const char *path)
{
	const char *bytes;
	size_t size;
	char *text;

	/* Two patterns may match one file. */
	if (json_object_get(work->files, path))
		return true;
	json_object_set_new_nocheck(work->files, path, json_true());
	if (json_object_size(work->files) > MAX_FILES || work->depth == MAX_DEPTH)
		return fail("includes go past the limit of %d files, or %d deep", MAX_FILES, MAX_DEPTH);
	if (work->checks_owners && !check_trusted(path))
		return false;
	if (!(bytes = read_file(path, MAX_SIZE - work->size, &size)))
		return errno == EFBIG &&
		       fail("%s: the included files are past the limit of %d MiB", path, MAX_SIZE >> 20);
	work->size += size;
	if (!(text = text_as_saved(path, bytes, size)))
		return false;
	work->depth++;
	add_lines(work, path, text);
	work->depth--;
	return true;
}

static strings matches_of(const char *pattern, int flags)
{
	strings paths = {0};
	glob_t found = {0};

	glob(pattern, GLOB_NOSORT | flags, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && i <= MAX_FILES; i++)
		APPEND(paths, format("%s", found.gl_pathv[i]));
	globfree(&found);
	sort_strings(paths);
	return paths;
}

/* Whoever could add a match could break the line. */
static bool check_searched(const char *pattern)
{
	for (; strpbrk(pattern, "*?["); pattern = directory_of(pattern)) {
		strings directories = matches_of(format("%s/", directory_of(pattern)), GLOB_ONLYDIR);

		FOR_EACH(directory, directories)
			if (!check_trusted(*directory))
				return false;
	}
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool add_matches(struct expansion *work, const char *written)
{
	const char *pattern = *written == '/' ? config_path(written) : format("%s/%s", work->directory, written);
	strings paths = matches_of(pattern, 0);

	if (work->checks_owners && !check_searched(pattern))
		return false;
	FOR_EACH(path, paths)
		if (!add_file(work, *path))
			return false;
	return paths.count ||
	       fail("no file matches %.300s; %s", pattern,
		    argument_mistake(format(INCLUDE "%s", written))
			    ?: "correct it, or copy the files here, since Slurm doesn't distribute them");
}

static void add_argument(struct expansion *work, struct argument argument) /* NOLINT(misc-no-recursion) */
{
	strings patterns;

	if (strncasecmp(argument.text, INCLUDE, strlen(INCLUDE)) != 0 || !argument.text[strlen(INCLUDE)]) {
		APPEND(*work->all, argument);
		return;
	}
	patterns = words(argument.text + strlen(INCLUDE), ",");
	FOR_EACH(pattern, patterns)
		if (!add_matches(work, *pattern) && !work->first_error)
			work->first_error =
				format("%s: argument '%.200s': %s", origin_of(&argument), argument.text, last_error());
}

bool arguments_expand(arguments *all, strings line, const char *origin, const char *plugstack, bool checks_owners)
{
	struct expansion work = {all, directory_of(plugstack), checks_owners, .files = json_object()};

	FOR_EACH(text, line) {
		/* Slurm leaves the CR of a CRLF on the last. */
		size_t length = strlen(*text) - has_suffix(*text, "\r");

		if (length)
			add_argument(&work, (struct argument){copy_text(*text, length), origin, 0, false});
	}
	return !work.first_error || fail("%s", work.first_error);
}
