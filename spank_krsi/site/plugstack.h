/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds our line in plugstack.conf, reading the file as Slurm does. */
#pragma once

#include "site/site.h"

struct plugstack_line {
	const char *origin; /* NULL if no line loads the plugin */
	const char *plugin;
	bool is_required;
	strings arguments;
	const char *earlier_plugin; /* the first that is listed before ours, and where */
	strings errors;		    /* mistakes that leave the rest readable */
	strings warnings;
};

/*
 * Fails on a line of ours that Slurm would skip, cut short or refuse, and on a file that can't be read. A missing
 * file or line is no failure.
 */
bool plugstack_find(const char *path, struct plugstack_line *line);
/* The same for one file's text, whose includes match nothing. */
bool plugstack_scan(const char *path, const char *text, struct plugstack_line *line);
/* Slurm calls plugins in order, and we refuse a task only in its last callback. */
bool check_plugin_order(const struct plugstack_line *line);
