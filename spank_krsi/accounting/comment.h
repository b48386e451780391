/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's line in sacct's SystemComment. */
#pragma once

#include "accounting/store.h"
#include "records/tally.h"

#define COMMENT_MARK "krsi:v="

/* Only lower-case letters, digits and a few marks: Slurm puts the text into SQL as it is. */
const char *comment_for(const struct tally *tally);
/* Replaces our part of a comment, or adds it. */
const char *comment_merge(const char *old, const char *ours);
/*
 * Brings some of the comments that are due up to date, through sacct and sacctmgr. It logs their failures, and tries
 * again later. Returns false if none was due or sacct failed, so that the caller can pause.
 */
bool comments_write_due(const struct store *store);
