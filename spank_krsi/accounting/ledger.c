/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/ledger.h"

#include <string.h>

bool ledger_read(const struct store *store, struct ledger *ledger)
{
	OPEN_ROWS struct rows rows = store_select(store, "SELECT first, last, anchor, head, pruned FROM ledger", "");

	if (!rows_next(&rows))
		return rows_are_sound(&rows) && fail("the database has lost its ledger; restore it from a backup");
	*ledger = (struct ledger){.first = row_number(&rows, 0), .last = row_number(&rows, 1)};
	row_digest(&rows, 2, ledger->anchor);
	row_digest(&rows, 3, ledger->head);
	ledger->pruned = *row_text(&rows, 4) ? format("%s", row_text(&rows, 4)) : NULL;
	return true;
}

bool ledger_write(const struct store *store, const struct ledger *ledger)
{
	return store_change(store, "UPDATE ledger SET first = ?, last = ?, anchor = ?, head = ?, pruned = ?", "nnhht",
			    ledger->first, ledger->last, ledger->anchor, ledger->head, ledger->pruned);
}

void ledger_link(unsigned char *chain, const char *line)
{
	SCOPED_POOL;
	size_t length = strlen(line);
	char *both = allocate(DIGEST_SIZE + length + 1);

	memcpy(mempcpy(both, chain, DIGEST_SIZE), line, length + 1);
	digest_bytes(both, DIGEST_SIZE + length, chain);
}

const char *ledger_head_line(const struct ledger *ledger)
{
	json_t *head = json_pack("{si ss sI sI ss}", "v", 1, "type", "chain", "first", ledger->first, "last",
				 ledger->last, "chain", hex(ledger->head, DIGEST_SIZE));

	set_text(head, "pruned", ledger->pruned);
	return json_line(head);
}
