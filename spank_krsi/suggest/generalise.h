/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what jobs did, to a few rules that would allow it next time, when names and ports may differ. */
#pragma once

#include "suggest/overlap.h"

struct suggested_rule {
	struct rule rule;  /* without an id */
	strings overrides; /* the ids of named denies */
};

typedef LIST(struct suggested_rule) suggested_rules;

/* `guarded` are the denies that the rules will come before. It adds to `left` what no narrow rule would allow. */
suggested_rules generalise(needs all, denies guarded, needs *left);
