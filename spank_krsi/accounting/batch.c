/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/batch.h"

#include <string.h>

#include "accounting/client.h"
#include "accounting/message.h"
#include "records/journal.h"

#define LONGEST_LINE (MAX_PAYLOAD_SIZE - BATCH_SIZE)

struct batch batch_begin(const char *address)
{
	return (struct batch){address, allocate(MAX_PAYLOAD_SIZE + 1), 0};
}

bool batch_add(struct batch *batch, const json_t *record)
{
	SCOPED_POOL;
	const char *line = json_line(record);

	/* The totals matter most, and only a summary of thousands of rules is this long. */
	if (strlen(line) >= LONGEST_LINE) {
		json_t *shorter = json_deep_copy(record);

		json_object_del(shorter, "rules");
		set_flag(shorter, "left_out", true);
		line = json_line(shorter);
	}
	if (!is_well_formed(record) || strlen(line) >= LONGEST_LINE)
		return false;
	batch->size = (size_t)(stpcpy(stpcpy(batch->text + batch->size, line), "\n") - batch->text);
	return true;
}

bool batch_is_full(const struct batch *batch)
{
	return batch->size >= BATCH_SIZE;
}

bool batch_send(struct batch *batch)
{
	SCOPED_POOL;

	if (batch->size && !service_submit(batch->address, batch->text))
		return fail_within("can't reach the accounting service at %s", batch->address);
	batch->size = 0;
	return true;
}
