/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's departure. The caller holds none of the node's locks. */
#pragma once

#include "records/job.h"

/*
 * Ends the job whose record is in this directory, if there is one, and sweeps. It detaches nothing; see
 * enforce/unload.h. Fails only if it can't have the node's lock.
 */
bool job_leave(const char *directory);
/* Copies records to log_dir and the spool, and removes what is finished. */
void jobs_deliver(jobs list);
