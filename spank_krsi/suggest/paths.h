/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the files that a job used, to paths that will cover its next run. */
#pragma once

#include "suggest/overlap.h"

/* Widens each need's path, and puts in variables. It becomes NULL if a rule could allow it only with far more. */
void stabilise_paths(needs all, denies guarded);
/* Those that lie beneath no other. */
strings without_covered(strings paths);
