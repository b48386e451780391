/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A krsi-try process of the test's user. Any process of that user's could take it over, so distrust its output. */
#pragma once

#include "policy/variables.h"
#include "records/job.h"

#define TRY_PROGRAM PKGLIBEXECDIR "/krsi-try"
#define MAX_PROGRAM_SIZE (64 << 20)

/* The user, namespaces and working directory of workers. */
struct worker_context {
	struct job_facts user;
	LIST(gid_t) groups;
	LIST(int) namespaces; /* descriptors of those to join */
	const char *directory;
	int descriptor; /* of that, where others could change what its path leads to; else -1 */
};

struct worker {
	pid_t pid;   /* 0 if there is none */
	int channel; /* its standard input and output */
};

/*
 * In the job, if one is given. A target takes no lines, and is only there to be acted on. The caller stops it either
 * way.
 */
bool worker_start(struct worker *worker, const struct worker_context *context, const struct job *job, bool as_target);
/*
 * Returns "ok", an errno's name or another reason; never NULL. A worker that doesn't answer in time, or before a
 * signal, is stopped, and from then on gives "no answer".
 */
const char *worker_ask(struct worker *worker, const char *line);
/* Kills its process group, and closes the channel. Harmless if it is stopped already, or on all zeros. */
void worker_stop(struct worker *worker);
#define STOPPED __attribute__((cleanup(worker_stop)))
