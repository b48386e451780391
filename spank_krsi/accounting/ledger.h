/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records are numbered as they arrive, and each has the SHA-256 of the one before's and then of its own line. Retention
 * takes them only from the start, and leaves the last hash that it took as the anchor. Progress is outside all this.
 */
#pragma once

#include "accounting/database.h"
#include "util/digest.h"

struct ledger {
	json_int_t first, last;
	unsigned char anchor[DIGEST_SIZE], head[DIGEST_SIZE];
	const char *pruned; /* the latest time of a record that retention took, or NULL */
};

bool ledger_read(const struct store *store, struct ledger *ledger);
bool ledger_write(const struct store *store, const struct ledger *ledger);
/* Moves a hash on by one record. */
void ledger_link(unsigned char *chain, const char *line);

#define HEAD_START "{\"v\":1,\"type\":\"chain\","
/* As syslog gets it. */
const char *ledger_head_line(const struct ledger *ledger);
/* A head only repeats what the database says, so retention tells syslog itself what it takes, in a line of this. */
#define EXPIRY_START "{\"v\":1,\"type\":\"expiry\","
