/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Alerting events on their way to alert_command. Each waits in a file, named for its user, run and rule, so a job has
 * one at a time for each rule, and they outlast the job and krsid. No lock is needed.
 */
#pragma once

#include "records/job.h"

#define ALERTS_DIR RUN_DIR "/alerts"
#define ALERT_RESULTS RUN_DIR "/alert-results.json" /* how many commands have had each result */
#define MAX_ALERTS_A_USER 64

/* Takes a list of a job's events. It reports a failure to syslog, which has the events too. */
void alerts_add(const struct job *job, const json_t *events);
/* Whether two of the files are of one user. */
bool alerts_share_user(const char *name, const char *other);
