/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Something that a job did, and that its next run is to be allowed. */
#pragma once

#include "policy/profile.h"
#include "policy/variables.h"

struct need {
	enum krsi_op op;
	const char *choices[SELECTOR_COUNT];
	const char *path, *address;
	unsigned port;
	const struct job_facts *job;
	const char *denied_by; /* a named rule, or NULL */
	bool is_general;       /* its path or address is as a rule had it */
};

typedef LIST(struct need) needs;
