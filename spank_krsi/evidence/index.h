/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page that an auditor opens first. */
#pragma once

#include "evidence/folder.h"
#include "policy/profile.h"

enum { SHEET_GAPS, SHEET_JOBS, SHEET_POLICIES, SHEET_CHANGES, SHEET_DENIALS, SHEET_ACCESSES, SHEET_COUNT };

typedef LIST(const struct profile *) kept_profiles;

/* `summary` is what evidence.json holds. */
void write_index(FILE *stream, const json_t *summary, const struct sheet *sheets, kept_profiles profiles);
