/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A job can make events faster than they can become records. So those of its second map are first moved, as they are,
 * to a file on disk that is named for its binding, and become records from there. They are never in its journal.
 */
#pragma once

#include "enforce/evidence.h"
#include "records/job.h"

#define DETAILS_DIR SPOOL_DIR "/.details"

/* The events that were moved lately, of any job, so that reading the same files again makes no more records. */
#define KNOWN_DETAILS (1 << 20)
typedef uint64_t known_details[KNOWN_DETAILS];

/*
 * Moves a binding's. `known` may be NULL. They stay in the kernel if the job has its share waiting already, if the disk
 * is nearly full, or if another caller takes longer than `timeout`.
 */
bool details_drain(const struct pinned *pinned, uint32_t slot, known_details known, int64_t timeout);

struct details_totals {
	int64_t count, checks;
};

struct details_totals details_totals(const struct job *job);
/* How many of those are not records yet. */
int64_t details_waiting(const struct job *job);
/* Whether its job's record must stay, for details_deliver(). */
bool details_remain(const struct job *job);

/* Takes JSON Lines. It may be given the same records again. */
typedef bool details_courier(const struct job *job, const char *lines);

/* Makes records until a deadline; and after a finished job's last, the one that ends them. Fails if `courier` does. */
bool details_deliver(const struct job *job, details_courier *courier, int64_t deadline);
/* Removes the files of jobs that a reboot ended. */
void details_remove_orphans(void);
