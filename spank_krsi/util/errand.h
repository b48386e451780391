/*
 * Work that might hang, such as a look-up in DNS or on a dead file server, done in a child process
 * so that it can be given up at a deadline.
 */
#pragma once

#include <sys/types.h>

#include "util/clock.h"
#include "util/text.h"

struct errand {
	pid_t pid;
	int pipe;
	char *output; /* what it printed, even if it was cut short */
	size_t size;
};

/* The work prints its results, and holds none of the caller's other descriptors. */
typedef bool errand_work(const void *argument);

void errand_start(struct errand *errand, errand_work *work, const void *argument);
/* Returns true if the work ended in time and succeeded. If the work failed, its message is the error. */
bool errand_finish(struct errand *errand, int64_t deadline);
/* Both at once. Returns the output, or NULL. */
char *errand_run(errand_work *work, const void *argument, int64_t timeout);

/* Runs one of Slurm's commands. Returns its output, or NULL with its output as the error. */
char *run_slurm_command(const char *const *arguments, int64_t timeout);
/* Starts a program that may outlive the caller and whoever waits for the caller. */
void start_detached(const char *const *arguments);
