/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's departure. The caller holds none of the node's locks. */
#pragma once

#include "records/job.h"

/*
 * Ends the job whose record is in this directory, if there is one, and sweeps some others. With NULL, it sweeps them
 * all. It detaches nothing; see enforce/unload.h. Fails only if it can't have the node's lock.
 */
bool job_leave(const char *directory);
