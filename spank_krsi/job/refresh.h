/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running job's profiles, with the required ones as they stand now. */
#pragma once

#include "job/plan.h"

/*
 * Takes the profiles in force, and keeps those that were not required just as they are. `elsewhere` are in force under
 * another build, and so are needed only if they have changed. Where a prolog would fall back or leave a gap, it fails.
 */
bool refresh_prepare(prepared_profiles *profiles, struct node *node, struct job_facts *facts, selection elsewhere,
		     selection *exempted);
