/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The directories of which Slurm gives each job a copy of its own, and removes it at the end. */
#pragma once

#include "site/slurm_conf.h"

/* As the configuration has them for a node. */
strings slurm_private_dirs(const struct slurm_conf *conf, const char *node);
