/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes to the service's records. */
#pragma once

#include "accounting/database.h"

/*
 * Adds records, skipping those that it has. If any is malformed, it adds none. Call it in a transaction: a failure
 * of the database rolls the whole transaction back.
 */
bool store_add(const struct store *store, const char *lines);

struct arrival {
	const json_t *record;
	const char *line;
};

typedef LIST(struct arrival) arrivals;

/* The part of that which follows parsing. Only news makes a job's line in sacct due. */
bool store_insert(const struct store *store, arrivals all, bool is_news);
/* Removes some of the records from before a time, in the order of their arrival. Returns true if there may be more. It
 * logs a failure. */
bool store_expire(const struct store *store, int64_t time);

/* A job whose line in sacct may be out of date. */
struct pending {
	const char *cluster;
	json_int_t job, revision, attempts;
};

typedef LIST(struct pending) pendings;

/* Some that are due, all of one cluster. Empty on a failure too. */
pendings store_due(const struct store *store);
/* These do nothing if the job has had new records since store_due(). After a failure, the job is still due. */
void store_postpone(const struct store *store, const struct pending *pending, int64_t delay);
void store_clear_pending(const struct store *store, const struct pending *pending);
