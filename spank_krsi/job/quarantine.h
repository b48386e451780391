/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The profile that stands in front of a quarantined job's own. bpf/quarantine.bpf.c applies it to what is open. */
#pragma once

#include "job/plan.h"

/* It reads no file of the site's. It asks briefly for the job's addresses, and does without them. */
bool quarantine_prepare(struct prepared_profile *prepared, const struct node *node, const struct job *job);
