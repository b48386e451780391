/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A frame's header, and all that the service does with a payload once munge has opened it. */
#include "accounting/message.h"

#include <stdlib.h>

#include "accounting/comment.h"
#include "accounting/schema.h"
#include "accounting/search.h"
#include "records/journal.h"

static bool count_record(const json_t *record, void *context)
{
	(void)record, (void)context;
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct store store;
	struct message message;
	struct query query;
	json_t *records;
	tallies all;
	SCOPED_POOL;

	if (!store.database && !store_open(&store, ":memory:"))
		abort();
	if (size >= FRAME_HEADER_SIZE)
		frame_length(bytes);
	if (!message_parse((const char *)bytes, size, &message))
		return 0;
	query = query_from_json(json_object_get(message.head, "query"));
	store_run(&store, "BEGIN");
	store_add(&store, message.records);
	store_query(&store, &query, 7, count_record, NULL);
	store_run(&store, "ROLLBACK");

	records = json_array();
	for (json_t *record; (record = next_record(&message.records));)
		json_array_append_new(records, record);
	all = tally_records(records);
	FOR_EACH(tally, all)
		if (strpbrk(comment_for(tally), "'\"\\ \n"))
			abort();
	return 0;
}
