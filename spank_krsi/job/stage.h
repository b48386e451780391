/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The prolog and epilog programs' side of plugin/protocol.h. */
#pragma once

#include "plugin/protocol.h"
#include "util/text.h"

struct stage {
	const char *name;
	void (*run)(strings arguments);
};

int stage_main(const struct stage *stages, size_t stage_count, int count, char **arguments);
void say(const char *word, const char *text);
/* NULL if it is unset or empty. */
const char *variable(const char *name);
int64_t variable_number(const char *name);
