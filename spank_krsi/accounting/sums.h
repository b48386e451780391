/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each finished job's outline and counts, kept ready so that a report needn't read its records. They are only a cache:
 * a job that has none is answered for by its records.
 */
#pragma once

#include "accounting/database.h"
#include "accounting/search.h"
#include "records/query.h"

/* Call it when a job gains or loses a record that is not an event. */
bool sums_forget(const struct store *store, const json_t *record);
/* Works out some that are lacking, in a transaction of its own. Returns true if more are due. */
bool sums_catch_up(const struct store *store);
bool sums_expire(const struct store *store, int64_t time);
/* Whether a job's, if it has any, are what its records give. */
bool sums_are_right(const struct store *store, json_int_t job, const char *cluster);

/* The jobs of one answer, by outline. The caller sets the first. */
struct summing {
	const struct search *search;

	struct pool pool;
	struct group **groups;
	size_t size; /* of what they hold, roughly */
};

enum summed { SUMMED, NOT_SUMMED, SUMMING_FAILED };

enum summed summing_add(struct summing *summing, json_int_t job);
/* Hands the reader a record for each outline. */
bool summing_flush(struct summing *summing);
void summing_close(struct summing *summing);
#define SUMMING __attribute__((cleanup(summing_close)))
