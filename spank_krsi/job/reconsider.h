/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A prolog knows of its job's user only what the node's name service says. The extern step also has the controller's
 * groups, and nss_slurm answers for it. The caller holds none of the node's locks.
 */
#pragma once

#include "job/step.h"

/* For the extern step: lands the job again, if that knowledge changes its policy. It fails as job_land() does. */
bool job_reconsider(const struct step *step, const struct job *job);
/* For a job with no extern step, whose other steps may be running: fails if it would have. */
bool check_policy_stands(const struct step *step, const struct job *job);
/* For a job whose prolog could leave only a note: whether the step's groups may call for a profile that enforces. */
bool groups_may_require_policy(const struct step *step);
