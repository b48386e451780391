/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copying journals to log_dir and the spool. The caller holds none of the node's locks. */
#pragma once

#include "records/job.h"
#include "util/clock.h"

/* How long to spend on the details of ended jobs. krsid, or a later sweep, does the rest. */
enum details_time { IN_PASSING = SECOND / 4, IN_EARNEST = 10 * SECOND };

/* Also removes the records of jobs that are finished, and tries again what is waiting. */
void jobs_deliver(jobs list, enum details_time time);
/* Makes records of a job's details until a deadline. It reports a failure to syslog. */
bool deliver_details(const struct job *job, int64_t deadline);
/* Tries again what is waiting. Either may be NULL, to leave what waits for it. */
void deliver_waiting(const char *log_dir, const char *accounting);
