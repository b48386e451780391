/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One question to a policy, from the options of `explain` or from a profile's test. */
#pragma once

#include "compile/explain.h"
#include "compile/resolve.h"
#include "job/node.h"
#include "util/options.h"

struct inquiry {
	const struct node *node;
	struct job_facts facts; /* with `is_sample`, nothing is asked of this host */
	struct policy policy;	/* the caller adds the profiles, after inquiry_describe_job() */

	const char *user, *job, *from, *values[SELECTOR_COUNT];
	bool is_fileless, is_sticky, is_symlink;
	struct question question;
};

typedef LIST(struct option_spec) option_specs;

/* They set the inquiry's fields. */
option_specs inquiry_options(struct inquiry *inquiry);
bool inquiry_describe_job(struct inquiry *inquiry);
/* The answer, as `explain --json` prints it. */
json_t *inquiry_ask(struct inquiry *inquiry, const char *operation, const char *target);
