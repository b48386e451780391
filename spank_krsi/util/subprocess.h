/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Work that might hang, such as a look-up in DNS or on a dead file server, done in a child process
 * so that it can be given up at a deadline.
 */
#pragma once

#include <sys/types.h>

#include "util/clock.h"
#include "util/text.h"

struct subprocess {
	pid_t pid;
	int pipe;
	char *output; /* what it printed, even if it was cut short */
	size_t size, capacity;
	size_t limit;	  /* of the output; the caller may lower it */
	int64_t deadline; /* for subprocess_await_any() */
	bool is_over, has_said_all;
};

/* The work prints its results, and holds none of the caller's other descriptors. */
typedef bool subprocess_work(const void *argument);

/* Follow it with one subprocess_finish(), which closes the pipe, reaps the child, and reports a failure to start. */
void subprocess_start(struct subprocess *subprocess, subprocess_work *work, const void *argument);
/*
 * Returns true if the work ended in time and succeeded. At the deadline it kills the child, and fails with
 * ERROR_TIMED_OUT. If the work failed, the error is its output and then its message, without its code.
 */
bool subprocess_finish(struct subprocess *subprocess, int64_t deadline);
/* In place of that, for a child that a user can trace, and so keep from being reaped. It kills it. */
void subprocess_abandon(struct subprocess *subprocess);
/*
 * Reads from them all until one has ended or passed its own `deadline`, and returns that one's index, for
 * subprocess_finish().
 */
size_t subprocess_await_any(struct subprocess *const *all, size_t count);
/* Both at once. Returns the output, or NULL. */
char *subprocess_run(subprocess_work *work, const void *argument, int64_t timeout);

/* Starts a program that may outlive the caller and whoever waits for the caller. It reports no failure. */
void start_detached(const char *const *arguments);
