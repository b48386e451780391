/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether two rules can match the same operation, from their text. It errs towards yes. */
#pragma once

#include "suggest/need.h"

typedef LIST(const struct rule *) denies;

denies named_denies(const struct profile *profile);
bool rules_overlap(const struct rule *allow, const struct rule *deny, const struct job_facts *job);
/* Whether one has all the selectors' values of another. This errs towards no. */
bool rule_covers(const struct rule *outer, const struct rule *inner, const struct job_facts *job);
/* Whether allowing a directory would open something that is denied by name, and that the need's own path doesn't. */
bool uncovers_more(denies all, const char *directory, const struct need *need);
