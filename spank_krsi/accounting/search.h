/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers to queries, from the database. */
#pragma once

#include "accounting/keys.h"

/*
 * Only the records of the uid `owner`, unless that is ANY_OWNER. It may fail after some have been read. Call it in a
 * transaction for an answer that is of one moment.
 */
bool store_query(const struct store *store, const struct query *query, json_int_t owner, record_reader *reader,
		 void *context);

/* Those arguments, as they are passed on. */
struct search {
	const struct store *store;
	const struct query *query;
	json_int_t owner;
	record_reader *reader;
	void *context;
};
