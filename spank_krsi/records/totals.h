/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this node has counted since it started, over the jobs that have ended. */
#pragma once

#include "records/reading.h"

struct totals {
	struct counts by_op[KRSI_OP_COUNT];
	int64_t undetailed;
	int64_t lost_reports; /* jobs whose records found no room to wait for log_dir or the spool */
	int64_t refused_jobs, jobs_with_gaps;
	int64_t line_fallbacks, profile_fallbacks; /* jobs, as they landed */
	json_t *alerts;				   /* by rule; NULL if there are none */
};

/* All zeros if there are none. Hold the node's lock from reading to saving. */
struct totals totals_read(void);
/* But for alerts, only the first save needs room in /run. */
bool totals_save(const struct totals *totals);
/* Makes that one, under the lock, while there is room. */
void totals_reserve(void);
void totals_add(struct totals *totals, const struct reading *reading);
json_t *totals_json(const struct totals *totals);
