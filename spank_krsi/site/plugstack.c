/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/plugstack.h"

#include <errno.h>
#include <glob.h>

#include "site/mistakes.h"
#include "util/files.h"

#define SLURM_LINE_LIMIT 4095
#define MAX_FILES 1024
#define MAX_FILE_SIZE (1 << 20)
#define MAX_COMPLAINTS 100
#define PLUGIN "spank_krsi.so"

struct scan {
	struct plugstack_line *line;
	bool follows_includes;
	strings chain, files;
	strings ignored; /* lines that Slurm skips, which may have led to ours */
};

static void note(strings *list, const char *origin, const char *text)
{
	if (list->count < MAX_COMPLAINTS)
		APPEND(*list, format("%s: %s", origin, text));
}

/* As Slurm splits it: a carriage return is part of a word. */
static strings fields_of(const char *text)
{
	return words(copy_text(text, strcspn(text, "#")), " \t");
}

static bool take_line(const char *origin, const char *text, strings fields, struct plugstack_line *line)
{
	const char *keyword = fields.items[0], *comment = strchr(text, '#');

	if (!same(keyword, "required") && !same(keyword, "optional"))
		return fail("%s: Slurm would ignore this line; %s", origin,
			    hidden_character(keyword) ?: "begin it with 'required', in lower case");
	if (line->origin)
		return fail("%s: Slurm takes one line for a plugin, and there is one at %s; merge them", origin,
			    line->origin);
	if (strlen(text) >= SLURM_LINE_LIMIT)
		return fail("%s: Slurm cuts a line at %d bytes; move arguments into a file, and name it with include=",
			    origin, SLURM_LINE_LIMIT);
	if (has_suffix(split(fields.items[fields.count - 1], '\r').items[0], "\\"))
		return fail("%s: Slurm has no continuation lines here; put every argument on one line", origin);
	if (comment && !strchr(" \t", comment[-1]))
		note(&line->warnings, origin, "'#' begins a comment even inside an argument; the rest is ignored");
	if (!has_suffix(fields.items[1], PLUGIN))
		note(&line->errors, origin,
		     format("Slurm would look for a plugin called '%.200s'; %s", fields.items[1],
			    hidden_character(fields.items[1]) ?: "write " PLUGIN ", without quotes, and then a space"));
	line->origin = origin;
	line->plugin = fields.items[1];
	line->is_required = same(keyword, "required");
	line->arguments = (strings){fields.items + 2, fields.count - 2};
	return true;
}

static bool scan_file(struct scan *scan, const char *path);

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool take_include(struct scan *scan, const char *origin, const char *path, strings fields)
{
	const char *name = fields.items[1], *problem = hidden_character(name);
	strings matches = {0};
	glob_t found = {0};

	if (scan->follows_includes)
		glob(*name == '/' ? config_path(name) : format("%s/%s", directory_of(path), name), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		APPEND(matches, format("%s", found.gl_pathv[i]));
	globfree(&found);
	if (!matches.count && (problem || strpbrk(name, "\"'")))
		note(&scan->ignored, origin,
		     format("Slurm would include nothing here; %s", problem ?: "write the name without quotes"));
	if (fields.count > 2 && !same(fields.items[2], "\r"))
		note(&scan->ignored, origin, "Slurm would include only the first name; give each a line of its own");
	FOR_EACH(match, matches) {
		if (contains(scan->chain, *match))
			note(&scan->line->errors, origin,
			     format("%s would include itself, and Slurm would not start; remove this line", *match));
		else if (!contains(scan->files, *match) && !scan_file(scan, *match))
			return false;
	}
	return true;
}

static void take_other(struct scan *scan, const char *origin, strings fields, bool follows_ours)
{
	const char *keyword = fields.items[0];

	if (fields.count > 1 && (same(keyword, "required") || same(keyword, "optional"))) {
		if (!scan->line->origin && !scan->line->earlier_plugin)
			scan->line->earlier_plugin = format("%s: %.200s", origin, fields.items[1]);
	} else if (looks_like_argument(keyword) || (follows_ours && !strcasestr(keyword, "include"))) {
		note(&scan->line->errors, origin,
		     "Slurm would ignore this line; if it goes on from the last, put every argument on one line");
	} else {
		note(&scan->ignored, origin,
		     format("Slurm would ignore this line; %s",
			    hidden_character(keyword)
				    ?: "write required, optional or include, in lower case, and then a path"));
	}
}

static bool scan_text(struct scan *scan, const char *path, const char *text) /* NOLINT(misc-no-recursion) */
{
	strings lines = split(text, '\n');
	bool follows_ours = false;

	for (size_t i = 0; i < lines.count; i++) {
		const char *origin = format("%s:%zu", path, i + 1), *cr = strchr(lines.items[i], '\r');
		strings fields = fields_of(lines.items[i]);
		bool is_ours = fields.count > 1 && !same(fields.items[0], "include") && strstr(fields.items[1], PLUGIN);

		if (cr && cr[strspn(cr, "\r")])
			note(strstr(lines.items[i], PLUGIN) ? &scan->line->errors : &scan->ignored, origin,
			     "a carriage return ends no line for Slurm; save the file with Unix line ends");
		if (!fields.count || same(fields.items[0], "\r"))
			continue;
		if (strstr(fields.items[0], PLUGIN))
			return fail("%s: Slurm would ignore this line; %s", origin,
				    hidden_character(fields.items[0]) ?: "begin it with 'required'");
		if (is_ours && !take_line(origin, lines.items[i], fields, scan->line))
			return false;
		if (fields.count > 1 && same(fields.items[0], "include")) {
			if (!take_include(scan, origin, path, fields))
				return false;
		} else if (!is_ours) {
			take_other(scan, origin, fields, follows_ours);
		}
		follows_ours = is_ours;
	}
	return true;
}

static bool scan_file(struct scan *scan, const char *path) /* NOLINT(misc-no-recursion) */
{
	size_t size;
	const char *text = read_file(path, MAX_FILE_SIZE, &size);

	if (!text)
		return errno == ENOENT;
	if (strlen(text) != size)
		return fail("%s:1: the file has NUL bytes; save it as UTF-8 text", path);
	if (scan->files.count == MAX_FILES)
		return fail("%.200s: this is past the limit of %d included files; does one include itself?", path,
			    MAX_FILES);
	APPEND(scan->files, path);
	APPEND(scan->chain, path);
	if (!scan_text(scan, path, text))
		return false;
	scan->chain.count--;
	return true;
}

/* Once our line is found, what Slurm skips elsewhere is another plugin's loss. */
static bool finish(const struct scan *scan)
{
	strings *list = scan->line->origin ? &scan->line->warnings : &scan->line->errors;

	FOR_EACH(text, scan->ignored)
		APPEND(*list, *text);
	return true;
}

bool plugstack_scan(const char *path, const char *text, struct plugstack_line *line)
{
	struct scan scan = {.line = line};

	*line = (struct plugstack_line){0};
	return scan_text(&scan, path, text) && finish(&scan);
}

bool plugstack_find(const char *path, struct plugstack_line *line)
{
	struct scan scan = {.line = line, .follows_includes = true};

	*line = (struct plugstack_line){0};
	return scan_file(&scan, path) && finish(&scan);
}

bool check_plugin_order(const struct plugstack_line *line)
{
	return !line->origin || !line->earlier_plugin ||
	       fail("%s comes before " PLUGIN ", so it still acts for a job that we refuse; put our line first",
		    line->earlier_plugin);
}
