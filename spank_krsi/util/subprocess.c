/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/files.h"

#define MAX_OUTPUT (256 << 20)
#define MESSAGE_SHOWN 500
#define TIME_TO_DIE 100

static void keep_only(int output)
{
	int nothing = open("/dev/null", O_RDWR);
	sigset_t none;

	dup2(output < 0 ? nothing : output, STDOUT_FILENO);
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDERR_FILENO);
	close_descriptors_from(STDERR_FILENO + 1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void subprocess_start(struct subprocess *subprocess, subprocess_work *work, const void *argument)
{
	int ends[2];

	*subprocess = (struct subprocess){.pid = -1, .pipe = -1, .output = allocate(1)};
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	subprocess->pid = fork();
	if (subprocess->pid == 0) {
		bool done;

		__fpurge(stdout);
		keep_only(ends[1]);
		done = work(argument);
		if (!done)
			fputs(last_error(), stdout);
		_exit(fflush(stdout) || !done);
	}
	close(ends[1]);
	subprocess->pipe = ends[0];
}

/* Returns true at the end of the output. */
static bool collect_output(struct subprocess *subprocess, int64_t deadline)
{
	struct pollfd watch = {.fd = subprocess->pipe, .events = POLLIN};
	size_t capacity = 4096;

	subprocess->output = allocate(capacity);
	while (subprocess->size < MAX_OUTPUT) {
		int ready = poll(&watch, 1, time_left(deadline));
		ssize_t got;

		if (ready < 0 && errno == EINTR)
			continue;
		got = ready > 0 ? read(subprocess->pipe, subprocess->output + subprocess->size,
				       capacity - subprocess->size)
				: -1;
		if (got <= 0)
			return got == 0;
		subprocess->size += (size_t)got;
		if (subprocess->size == capacity) {
			subprocess->output = list_grow(subprocess->output, capacity, 1);
			capacity *= 2;
		}
		subprocess->output[subprocess->size] = 0;
	}
	return false;
}

bool subprocess_finish(struct subprocess *subprocess, int64_t deadline)
{
	bool ended = subprocess->pid > 0 && collect_output(subprocess, deadline);
	int status = -1;

	if (subprocess->pipe >= 0)
		close(subprocess->pipe);
	if (subprocess->pid < 0)
		return fail("can't start a process");
	if (!ended) {
		/* It may be stuck where even this can't reach it. */
		kill(subprocess->pid, SIGKILL);
		deadline = deadline_in(TIME_TO_DIE);
		while (waitpid(subprocess->pid, NULL, WNOHANG) == 0 && poll_again(deadline))
			continue;
		return fail_as(ERROR_TIMED_OUT, "no answer in time");
	}
	while (waitpid(subprocess->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return !status || fail("%.*s", MESSAGE_SHOWN, join(words(subprocess->output, "\n"), "; "));
}

char *subprocess_run(subprocess_work *work, const void *argument, int64_t timeout)
{
	struct subprocess subprocess;

	subprocess_start(&subprocess, work, argument);
	return subprocess_finish(&subprocess, deadline_within(timeout)) ? subprocess.output : NULL;
}

void start_detached(const char *const *arguments)
{
	pid_t child = fork();

	if (child == 0) {
		keep_only(-1);
		if (setsid() >= 0 && chdir("/") == 0 && fork() == 0)
			execv(arguments[0], (char *const *)arguments);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}
