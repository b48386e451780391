/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A command's options, described once for both the parser and --help. */
#pragma once

#include "util/text.h"

/* Exit statuses, as grep has them. */
enum { EXIT_YES, EXIT_NO, EXIT_ERROR };

struct option_spec {
	const char *name;
	char letter;
	const char *placeholder; /* NULL if it takes no value */
	const char *help;
	/* Exactly one of these. */
	bool *flag;
	const char **value;
	strings *values;
};

#define UNLIMITED SIZE_MAX

struct usage {
	const char *command, *operands, *summary;
	size_t fewest, most;
};

/* Returns the operands. It exits after --help or a mistake. The last option is all zeros. */
strings parse_options(const struct usage *usage, const struct option_spec *options, int count, char **arguments);
