/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A flattened profile, for people. */
#pragma once

#include "policy/profile.h"

#define RULE_COLUMNS "rule verdict operation when"
#define HOW_RULES_APPLY "The first matching allow or deny decides. What no rule denies is allowed."

json_t *rule_rows(const struct profile *profile);
/* A line for each part of its `environment`. */
strings environment_lines(const struct profile *profile);
void print_profile(const struct profile *profile);
/* As `show --json` has it. */
json_t *describe_profile(const struct profile *profile);
