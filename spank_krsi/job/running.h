/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the record through which a running job's policy can be changed, or making one. The caller holds no lock. */
#pragma once

#include "job/node.h"

/* Its records here, of which there are several only if several slurmd share the machine. */
jobs running_records(int64_t id);
/* For a Slurm job that is older than the plugin, or whose prolog could write no record. It asks the controller. */
bool running_make_record(struct job *job, const struct node *node, int64_t id);
/* Adds what an older prolog left out of a record, if the controller answers. It saves nothing. */
void running_complete_facts(struct job *job);
/* The job itself, if this build can change its policy; or else its companion, made if need be. */
bool running_changeable(struct job *changeable, const struct job *job);
