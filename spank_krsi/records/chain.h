/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A record's `chain` is the SHA-256 of the one before it, in hexadecimal, and then of its own line without that field.
 */
#pragma once

#include "util/json.h"

/* Gives a finished record its `chain`, and returns its line. `previous` is NULL for a first record. */
const char *chain_seal(json_t *record, const char *previous);

/* Checks runs, from all their records in the order in which they were stored. Those of one job must be together. */
struct chain_check {
	const char *pruned; /* a run that began before this time may have lost records to retention */
	json_t *problems;   /* an array, in whose pool the caller is when it calls chain_check_begin() */
	json_int_t records, runs, unchained;

	struct pool *outer, pool;
	json_t *open_runs;
	json_int_t job;
};

void chain_check_begin(struct chain_check *check);
void chain_check_add(struct chain_check *check, const json_t *record);
void chain_check_end(struct chain_check *check);
