/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes an order to jobs' nodes. Root can't start a step in a user's job, so srun runs as that user. */
#pragma once

#include "job/order.h"
#include "site/controller.h"

struct errand {
	struct slurm_job job;
	strings nodes;
	json_t *answers; /* by node: {confirmed, changed, problem}; in the end, one for each */
	size_t attempts_left;
	bool lacks_step; /* on some node */
};

typedef LIST(struct errand) errands;

/* Sets what the errand says of a node. */
void errand_note(struct errand *errand, const struct answer *answer);
/*
 * Works on several at once, and calls `report` as each is over. A node that hasn't answered is tried again, unless it
 * alone used up the `timeout` of an attempt.
 */
void courier_deliver(const struct order *order, errands all, int64_t timeout,
		     void (*report)(struct errand *errand, void *context), void *context);
