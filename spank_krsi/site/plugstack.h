/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds our line in plugstack.conf, reading the file as Slurm does. */
#pragma once

#include "site/site.h"

struct plugstack_line {
	const char *origin; /* NULL if no line loads the plugin */
	const char *plugin;
	bool is_required;
	strings arguments;
	strings warnings;
};

/*
 * Fails on a line of ours that Slurm would skip, cut short or refuse, and on a file that can't be read. A missing
 * file or line is no failure.
 */
bool plugstack_find(const char *path, struct plugstack_line *line);
/* The same for one file's text; `line` begins as all zeros. Its `include` patterns are added to `includes`. */
bool plugstack_scan(const char *path, const char *text, struct plugstack_line *line, strings *includes);
