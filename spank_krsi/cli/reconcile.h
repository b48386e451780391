/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records can't show a job that sent none. So they are compared with what sacct says has run. */
#pragma once

#include "cli/archive.h"

struct reconciliation {
	json_t *gaps;	  /* by job id: an array with what is known of each run that lacks records */
	bool upsets_sums; /* one is of a job whose own records look complete */
	json_t *outcome;  /* `since`, `until` and the `jobs` that needed records; and any `problem` */
};

/* Call archive_describe() first. It fails only if the records can't be read; a problem with sacct is a warning. */
bool reconcile(struct archive *archive, struct reconciliation *result);
/* The tally of a job, with those of the gaps that are its own. `pruned` is the archive's. */
struct tally reconciled(const struct reconciliation *result, const struct tally *tally, const char *pruned);
/* After all the records' own: a tally for each job that has none. */
void reconciled_rest(const struct reconciliation *result, tally_reader *reader, void *context);
/* An outcome, for people. */
const char *reconciliation_phrase(const json_t *outcome);
/* Why its records are not whole, or NULL. */
const char *problem_of(const struct tally *tally);
