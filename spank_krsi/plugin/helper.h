/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs the prolog or epilog program. Nothing here may end the Slurm process that we are in, or block it for ever.
 * The plugin has no pools and no last_error().
 */
#pragma once

#include <stdbool.h>

#define MAX_VARIABLES 24

struct helper {
	char *environment[MAX_VARIABLES + 1];
	int variable_count;
	char output[256 << 10]; /* half of it holds a choice and its edits */
};

/*
 * The helper begins as all zeros, and keeps a copy until helper_free(). A NULL value sets nothing, nor does one past
 * MAX_VARIABLES. A long one is cut, since exec() would refuse it.
 */
void helper_set(struct helper *helper, const char *name, const char *value);
void helper_set_number(struct helper *helper, const char *name, unsigned long value);
/* Passes on our own variable of that name. */
void helper_pass(struct helper *helper, const char *name);
void helper_free(struct helper *helper);

/*
 * Returns true if the program ran to its end. One that is silent for ten minutes is killed. Either way, `output` has
 * the last of what it said.
 */
bool helper_run(struct helper *helper, const char *program, const char *stage, int count, char **arguments);
#define HELPER(name) __attribute__((cleanup(helper_free))) struct helper name = {0}

/* Whether a line begins with the word. */
bool helper_said(const struct helper *helper, const char *word);
/* Gives each such line to slurm_error(). */
void helper_log(const struct helper *helper, const char *word);
/* The rest of the first line that begins with the word, for the caller to free(); or NULL. */
char *helper_answer(const struct helper *helper, const char *word);
/* Calls `show` with the text of each line that begins with the word. The text doesn't end with a NUL. */
void helper_each(const struct helper *helper, const char *word, void (*show)(int length, const char *text));
