/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copying journals to log_dir and the spool. The caller holds none of the node's locks. */
#pragma once

#include "records/job.h"

/* Also removes the records of jobs that are finished, and tries again what is waiting. */
void jobs_deliver(jobs list);
/* Only the last. Either may be NULL, to leave what waits for it. */
void deliver_waiting(const char *log_dir, const char *accounting);
