/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/plugstack.h"

#include <errno.h>
#include <glob.h>

#include "util/files.h"

#define SLURM_LINE_LIMIT 4095
#define MAX_FILES 256
#define MAX_FILE_SIZE (1 << 20)

static bool take_line(const char *origin, const char *text, strings fields, struct plugstack_line *line)
{
	const char *keyword = fields.items[0], *comment = strchr(text, '#');

	if (after_prefix(keyword, "\xef\xbb\xbf"))
		return fail("%s: Slurm would ignore this line for its byte order mark; save the file without one",
			    origin);
	if (!same(keyword, "required") && !same(keyword, "optional"))
		return fail("%s: Slurm would ignore this line; begin it with 'required', in lower case", origin);
	if (line->origin)
		return fail("%s: Slurm takes one line for a plugin, and there is one at %s; merge them", origin,
			    line->origin);
	if (strlen(text) >= SLURM_LINE_LIMIT)
		return fail("%s: Slurm cuts a line at %d bytes; move rules into a profile file", origin,
			    SLURM_LINE_LIMIT);
	if (has_suffix(fields.items[fields.count - 1], "\\"))
		return fail("%s: Slurm has no continuation lines here; put every argument on one line", origin);
	if (comment && !strchr(" \t", comment[-1]))
		APPEND(line->warnings,
		       format("%s: '#' begins a comment even inside an argument; the rest is ignored", origin));
	line->origin = origin;
	line->plugin = fields.items[1];
	line->is_required = same(keyword, "required");
	line->arguments = (strings){fields.items + 2, fields.count - 2};
	return true;
}

bool plugstack_scan(const char *path, const char *text, struct plugstack_line *line, strings *includes)
{
	strings lines = split(text, '\n');

	for (size_t i = 0; i < lines.count; i++) {
		strings fields = words(split(lines.items[i], '#').items[0], " \t\r");
		const char *origin = format("%s:%zu", path, i + 1);

		if (fields.count && has_suffix(fields.items[0], "spank_krsi.so"))
			return fail("%s: Slurm would ignore this line; begin it with 'required'", origin);
		if (fields.count < 2)
			continue;
		if (same(fields.items[0], "include"))
			APPEND(*includes, *fields.items[1] == '/'
						  ? fields.items[1]
						  : format("%s/%s", directory_of(path), fields.items[1]));
		else if (has_suffix(fields.items[1], "spank_krsi.so") &&
			 !take_line(origin, lines.items[i], fields, line))
			return false;
	}
	return true;
}

bool plugstack_find(const char *path, struct plugstack_line *line)
{
	strings files = {0};

	*line = (struct plugstack_line){0};
	APPEND(files, path);
	for (size_t i = 0; i < files.count && i < MAX_FILES; i++) {
		size_t size;
		const char *text = read_file(files.items[i], MAX_FILE_SIZE, &size);
		strings includes = {0};

		if (!text && errno == ENOENT)
			continue;
		if (text && strlen(text) != size)
			return fail("%s:1: the file has NUL bytes; save it as UTF-8 text", files.items[i]);
		if (!text || !plugstack_scan(files.items[i], text, line, &includes))
			return false;
		FOR_EACH(pattern, includes) {
			glob_t found = {0};

			glob(*pattern, 0, NULL, &found);
			for (size_t j = 0; j < found.gl_pathc; j++)
				add_once(&files, format("%s", found.gl_pathv[j]));
			globfree(&found);
		}
	}
	return true;
}
