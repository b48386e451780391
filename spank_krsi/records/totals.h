/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this node has counted since it started, over the jobs that have ended. */
#pragma once

#include "records/reading.h"

struct totals {
	struct counts by_op[KRSI_OP_COUNT];
	int64_t undetailed;
};

/* All zeros if there are none. Hold the node's lock from reading to saving. */
struct totals totals_read(void);
bool totals_save(const struct totals *totals);
void totals_add(struct totals *totals, const struct reading *reading);
json_t *totals_json(const struct totals *totals);
