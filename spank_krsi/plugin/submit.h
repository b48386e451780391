/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the plugin does in sbatch, salloc and srun. */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>

#define OPTION_VARIABLE "_SLURM_SPANK_OPTION_krsi_krsi_policy"
#define POLICY_VARIABLE "SLURM_KRSI_POLICY"

/* Whether sbatch, which reads the environment after the script, is only giving us the choice of the job that it is in.
 */
bool only_inherits(const char *value);
/* These take the plugin's arguments. This one exits. */
void list_choices(int count, char **arguments);
/* Once all options are read, settles the choice that the job carries. `choice` may be NULL. It exits on a refusal. */
void prepare_submission(spank_t spank, const char *choice, int count, char **arguments);
