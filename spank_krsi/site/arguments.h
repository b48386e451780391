/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugstack line's arguments, with those of the files that include= names. */
#pragma once

#include "util/text.h"

struct argument {
	const char *text, *file;
	size_t line; /* 0 if `file` has it already */
	bool is_cut; /* by a '#' with no space before it */
};

typedef LIST(struct argument) arguments;

/* "FILE:LINE". Every job reads every argument, so this is made only when it is wanted. */
const char *origin_of(const struct argument *argument);

/*
 * Appends them in order, with each include= replaced by what its files hold. Relative names lie beside `plugstack`. A
 * failure names the first bad file, and still gives all the rest.
 */
bool arguments_expand(arguments *all, strings line, const char *origin, const char *plugstack, bool checks_owners);
