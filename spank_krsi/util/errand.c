#include "util/errand.h"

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

void errand_start(struct errand *errand, errand_work *work, const void *argument)
{
	int ends[2];

	*errand = (struct errand){.pid = -1, .pipe = -1, .output = allocate(1)};
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	errand->pid = fork();
	if (errand->pid == 0) {
		bool done;

		__fpurge(stdout);
		keep_only(ends[1]);
		done = work(argument);
		if (!done)
			fputs(last_error(), stdout);
		_exit(fflush(stdout) || !done);
	}
	close(ends[1]);
	errand->pipe = ends[0];
}

/* Returns true at the end of the output. */
static bool collect_output(struct errand *errand, int64_t deadline)
{
	struct pollfd watch = {.fd = errand->pipe, .events = POLLIN};
	size_t capacity = 4096;

	errand->output = allocate(capacity);
	while (errand->size < MAX_OUTPUT) {
		int ready = poll(&watch, 1, time_left(deadline));
		ssize_t got;

		if (ready < 0 && errno == EINTR)
			continue;
		got = ready > 0 ? read(errand->pipe, errand->output + errand->size, capacity - errand->size) : -1;
		if (got <= 0)
			return got == 0;
		errand->size += (size_t)got;
		if (errand->size == capacity) {
			errand->output = list_grow(errand->output, capacity, 1);
			capacity *= 2;
		}
		errand->output[errand->size] = 0;
	}
	return false;
}

bool errand_finish(struct errand *errand, int64_t deadline)
{
	bool ended = errand->pid > 0 && collect_output(errand, deadline);
	int status = -1;

	if (errand->pipe >= 0)
		close(errand->pipe);
	if (errand->pid < 0)
		return fail("can't start a process");
	if (!ended) {
		/* It may be stuck where even this can't reach it. */
		kill(errand->pid, SIGKILL);
		deadline = deadline_in(TIME_TO_DIE);
		while (waitpid(errand->pid, NULL, WNOHANG) == 0 && poll_again(deadline))
			continue;
		return fail("no answer in time");
	}
	while (waitpid(errand->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return !status || fail("%.*s", MESSAGE_SHOWN, join(words(errand->output, "\n"), "; "));
}

char *errand_run(errand_work *work, const void *argument, int64_t timeout)
{
	struct errand errand;

	errand_start(&errand, work, argument);
	return errand_finish(&errand, deadline_in(timeout)) ? errand.output : NULL;
}

static bool execute(const void *argument)
{
	char *const *arguments = argument;

	dup2(STDOUT_FILENO, STDERR_FILENO);
	/* Slurm gives a prolog no PATH. */
	execv(format("%s/%s", SLURM_BINDIR, arguments[0]), arguments);
	execvp(arguments[0], arguments);
	return fail("can't run %s: %m", arguments[0]);
}

char *run_slurm_command(const char *const *arguments, int64_t timeout)
{
	return errand_run(execute, arguments, timeout);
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
