/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records on their way to the accounting service. They wait on disk, so no prolog or epilog waits at all. */
#pragma once

#include "records/job.h"

#define SPOOL_SERVICE SPOOL_DIR "/.service"
#define SPOOL_LOCK SPOOL_DIR "/.lock"

/* Puts a copy of the job's journal in the spool, if the job has a service to report to. */
bool spool_add(const struct job *job);
/* Starts the sender, if there is anything to send and none is running. */
void spool_flush(void);
size_t spool_depth(void);
