/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records on their way to the accounting service. They wait on disk, so no prolog or epilog waits at all. The caller
 * needs no lock.
 */
#pragma once

#include "records/job.h"

#define SPOOL_SERVICE SPOOL_DIR "/.service"
#define SPOOL_LOCK SPOOL_DIR "/.lock"

/*
 * Puts a copy of the job's journal in the spool, if the job has a service to report to. It fails if it can't write
 * the copy; a journal that can't be read counts as empty.
 */
bool spool_add(const struct job *job);
/* Starts the sender, if there is anything to send and none is running. It doesn't wait, and reports no failure. */
void spool_flush(void);
size_t spool_depth(void);
