/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The database's one index. A record has a key for each thing that a query may ask of it: its user, its day, each
 * directory above its path. The table says which jobs have each key. Two things may share one, so it only narrows a
 * search.
 */
#pragma once

#include "accounting/database.h"
#include "records/query.h"

struct posting {
	json_int_t key, first_seq, last_seq, last_id;
};

/* Keys on their way to the table. Most records have those of the one before. It begins as zeros, but for `store`. */
struct indexing {
	const struct store *store;
	json_int_t job;
	LIST(struct posting) open;
};

bool keys_add(struct indexing *work, const json_t *record, json_int_t id);
bool keys_flush(struct indexing *work);
/* Call it as the oldest record is removed. */
bool keys_remove(const struct store *store, const json_t *record, json_int_t id);
/* Whether each of a record's keys leads to it. */
bool keys_lead_to(const struct store *store, const json_t *record);
json_int_t key_of_profile(const char *sha256);

/* The jobs that may have records for a query, in order, found without reading any other job's. */
struct candidates {
	json_int_t job, first_seq, last_seq;
	bool has_failed; /* with the error set */

	const struct store *store;
	LIST(json_int_t) named;
	LIST(struct term) terms;
};

struct candidates candidates_of(const struct store *store, const struct query *query, json_int_t owner);
bool candidates_next(struct candidates *candidates);

#define ANY_OWNER (-2)
