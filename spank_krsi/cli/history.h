/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that jobs ran under, from the texts that were kept. */
#pragma once

#include "cli/archive.h"

/* The caller sets the first two. */
struct history {
	const struct archive *archive;
	struct pool *pool;
	LIST(struct past_profile) known;
};

/* A profile that a job of this uid had, flattened, with the name that it had. It fails if its text was not kept. */
const struct profile *history_profile(struct history *history, const struct chosen *chosen, json_int_t uid);
/* What each ${...} stood for, from a start or a change. */
json_t *variables_of(const json_t *record);
/* The policies that a job had, oldest first: each has `time`, `nodes`, `profiles`, `variables` and any `change`. */
json_t *policies_of(const struct tally *tally);
/* "home=/home/ada, job=41". */
const char *variables_phrase(const json_t *variables);
