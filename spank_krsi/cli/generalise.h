/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what jobs did, to a few rules that would allow it next time, when names and ports may differ. */
#pragma once

#include "policy/profile.h"
#include "policy/variables.h"

struct need {
	enum krsi_op op;
	const char *choices[SELECTOR_COUNT];
	const char *path, *address;
	unsigned port;
	const struct job_facts *job;
};

typedef LIST(struct need) needs;

/* False if a rule could allow it only by allowing far more. */
bool need_is_nameable(const struct need *need);
/* Returns allow rules, as in a profile file. Every need must be nameable. */
json_t *generalise(needs all);
