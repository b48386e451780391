/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job has on a node besides its record: the file with its choice, and its scratch directory. */
#pragma once

#include "records/job.h"

/* These two are for under the node's lock. Without the file, the environment still carries the choice. */
void job_publish_choice(const struct job *job);
void job_withdraw_choice(const struct job *job);
/* As the job's user, and for a limited time. Not under the node's lock. */
void job_remove_scratch(const struct job *job);
