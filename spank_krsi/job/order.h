/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Root's order about a running job, and a node's answer. They travel in a step that the job's user can read, stop and
 * imitate, so each is a munge credential from root that only root can open.
 */
#pragma once

#include "util/json.h"

#define MAX_REASON_LENGTH 500

enum order_kind { ORDER_QUARANTINE, ORDER_LIFT, ORDER_REFRESH, ORDER_KINDS };

extern const char *const order_names[ORDER_KINDS];

struct order {
	enum order_kind kind;
	const char *id; /* of the command that gave it */
	const char *by, *from, *reason;
	int64_t time; /* a node obeys none that is older than its last */

	/* Only for one that travels. */
	const char *cluster;
	int64_t job, restart;
	json_int_t nonce; /* of this copy */
};

struct answer {
	const char *node;
	const char *problem; /* NULL if the node has obeyed */
	bool has_changed;
};

/* Gives the order a new time and nonce. These fail if munged does. */
const char *order_seal(struct order *order);
bool order_open(const char *credential, struct order *order);
const char *answer_seal(const struct order *order, const struct answer *answer);
/* Also fails unless it is an answer to this copy of the order. */
bool answer_open(const char *credential, const struct order *order, struct answer *answer);
