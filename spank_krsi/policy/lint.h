/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is legal in a profile, but probably not what its author meant. */
#pragma once

#include "policy/profile.h"

/* Takes a flattened profile. Warns only of its first `own_rules`, since overriding an include is usual. */
strings profile_lint(const struct profile *profile, size_t own_rules);
