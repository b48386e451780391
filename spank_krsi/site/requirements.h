/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of the site's requirements and exemptions hold for a job. */
#pragma once

#include "site/selection.h"

/*
 * Adds the job's required profiles, and those that it is exempt from. It fails if that depends on a fact that can't be
 * learnt, unless the site only audits: then the job's `doubt` says so. It may wait for the name service and Slurm.
 */
bool select_required(const struct site *site, struct job_facts *job, selection *profiles, selection *exempted);
bool pattern_matches(const struct requirement *requirement, const char *name);
