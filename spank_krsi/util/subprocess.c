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

	*subprocess =
		(struct subprocess){.pid = -1, .pipe = -1, .capacity = 4096, .limit = MAX_OUTPUT, .is_over = true};
	subprocess->output = allocate(subprocess->capacity);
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
	subprocess->is_over = subprocess->pid < 0;
}

static void read_some(struct subprocess *subprocess)
{
	ssize_t got =
		read(subprocess->pipe, subprocess->output + subprocess->size, subprocess->capacity - subprocess->size);

	subprocess->size += got > 0 ? (size_t)got : 0;
	if (subprocess->size == subprocess->capacity) {
		subprocess->output = list_grow(subprocess->output, subprocess->capacity, 1);
		subprocess->capacity *= 2;
	}
	subprocess->output[subprocess->size] = 0;
	subprocess->has_said_all = got == 0;
	subprocess->is_over = got <= 0 || subprocess->size >= subprocess->limit;
}

size_t subprocess_await_any(struct subprocess *const *all, size_t count)
{
	struct pollfd *watches = allocate(count * sizeof(*watches));

	for (;;) {
		size_t soonest = 0;

		for (size_t i = 0; i < count; i++) {
			if (all[i]->is_over)
				return i;
			watches[i] = (struct pollfd){.fd = all[i]->pipe, .events = POLLIN};
			soonest = all[i]->deadline < all[soonest]->deadline ? i : soonest;
		}
		if (poll(watches, count, time_left(all[soonest]->deadline)) < 0 && errno != EINTR)
			return soonest;
		if (!watches[soonest].revents && !time_left(all[soonest]->deadline))
			return soonest;
		for (size_t i = 0; i < count; i++)
			if (watches[i].revents)
				read_some(all[i]);
	}
}

/* Returns true at the end of the output. */
static bool collect_output(struct subprocess *subprocess, int64_t deadline)
{
	subprocess->deadline = deadline;
	subprocess_await_any(&subprocess, 1);
	return subprocess->has_said_all;
}

void subprocess_abandon(struct subprocess *subprocess)
{
	int64_t deadline = deadline_in(TIME_TO_DIE);

	if (subprocess->pipe >= 0)
		close(subprocess->pipe);
	if (subprocess->pid < 0)
		return;
	/* It may be stuck where even this can't reach it. */
	kill(subprocess->pid, SIGKILL);
	while (waitpid(subprocess->pid, NULL, WNOHANG) == 0 && poll_again(deadline))
		continue;
}

bool subprocess_finish(struct subprocess *subprocess, int64_t deadline)
{
	int status = -1;

	if (!collect_output(subprocess, deadline) || subprocess->pid < 0) {
		subprocess_abandon(subprocess);
		return subprocess->pid < 0 ? fail("can't start a process")
					   : fail_as(ERROR_TIMED_OUT, "no answer in time");
	}
	close(subprocess->pipe);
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
