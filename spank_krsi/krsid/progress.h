/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells log_dir and the accounting service of a job that is still running. */
#pragma once

#include "records/job.h"

struct progress {
	json_t *record;
	const json_t *journal; /* all of the run's records */
};

/* Does nothing unless there is news, or it has been silent for long. After one failure, log_dir isn't waited for. */
void progress_publish(const struct job *job, const struct progress *progress, bool *log_dir_failed);
