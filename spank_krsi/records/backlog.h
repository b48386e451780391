/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A directory of journals that are waiting for somewhere to go, with a bound on its size. No lock is needed. */
#pragma once

#include "util/text.h"

struct backlog {
	const char *directory;
	size_t capacity; /* in bytes */
};

/* For log_dir and for the spool, while those can't be written; and the spool itself. */
extern const struct backlog unlogged, unspooled, spool;

struct backlog_usage {
	size_t files, bytes;
	size_t journals; /* the files but those of profiles */
};

struct backlog_usage backlog_usage(const struct backlog *backlog);
/* Whether a name in its directory is of no journal. */
bool backlog_ignores(const char *name);
/* The size that a journal had when it was added, or -1 if its name doesn't say. */
long long backlog_size_of(const char *name);

/*
 * Adds a copy of the journal at this path. One that would take more than half of the room left has a gap
 * for its events. It fails with ERROR_NO_SPACE if the disk is full, and with no code if the backlog is.
 */
bool backlog_add(const struct backlog *backlog, const char *journal);
/* The same for some of a running job's records, which get only half of the room. Returns the path, or NULL. */
const char *backlog_add_part(const struct backlog *backlog, const char *lines);
/* Delivers and removes journals, until a failure or a deadline. The rest waits for the next call. */
void backlog_retry(const struct backlog *backlog, bool (*deliver)(const char *destination, const char *journal),
		   const char *destination);
