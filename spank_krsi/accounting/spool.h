/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records on their way to the accounting service. They wait on disk, so no prolog or epilog waits at all. The caller
 * needs no lock.
 */
#pragma once

#include "records/backlog.h"

#define SPOOL_SERVICE SPOOL_DIR "/.service"
#define SPOOL_LOCK SPOOL_DIR "/.lock"
#define SPOOL_DAMAGED SPOOL_DIR "/.damaged" /* what the sender has set aside */

/* Puts a copy of a journal in the spool, for the service at this address. It fails as backlog_add() does. */
bool spool_add(const char *address, const char *journal);
/* As backlog_add_part(). */
const char *spool_add_part(const char *address, const char *lines);
/* Starts the sender, if there is anything to send and none is running. It doesn't wait, and reports no failure. */
void spool_flush(void);
bool spool_has_work(void);
/* How many files the sender, or fsck, has set aside. */
size_t spool_damage(void);
