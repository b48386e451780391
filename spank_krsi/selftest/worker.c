/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "selftest/worker.h"

#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job/runner.h"
#include "util/clock.h"
#include "util/files.h"

#define ANSWER_TIMEOUT (120LL * SECOND)
#define TIME_TO_DIE (5LL * SECOND)
#define MAX_ANSWER 512

static bool become_worker(const struct worker_context *context, const struct job *job, bool as_target)
{
	FOR_EACH(namespace, context->namespaces)
		if (setns(*namespace, 0) < 0)
			return fail("can't join a namespace: %m");
	if (setsid() < 0 || setgroups(context->groups.count, context->groups.items) < 0)
		return fail("can't take the groups of %s: %m", context->user.user);
	if (!runner_become_user(job, &context->user))
		return false;
	if ((context->descriptor < 0 ? chdir(context->directory) : fchdir(context->descriptor)) < 0)
		return fail("%s can't enter %s: %m; name a user who can, with --user", context->user.user,
			    context->directory);
	umask(022);
	close_descriptors_from(STDERR_FILENO + 1);
	execve(TRY_PROGRAM, (char *[]){"krsi-try", as_target ? "target" : "-", NULL}, (char *[]){NULL});
	return fail("can't run " TRY_PROGRAM ": %m; install the package for compute nodes");
}

static const char *read_answer(struct worker *worker)
{
	struct pollfd watch = {.fd = worker->channel, .events = POLLIN};
	int64_t deadline = deadline_in(ANSWER_TIMEOUT);
	char answer[MAX_ANSWER];

	for (size_t length = 0; length < sizeof(answer) && worker->pid;) {
		if (poll(&watch, 1, time_left(deadline)) <= 0 || read(worker->channel, answer + length, 1) != 1)
			break;
		if (answer[length++] == '\n')
			return copy_text(answer, length - 1);
	}
	worker_stop(worker);
	return "no answer";
}

const char *worker_ask(struct worker *worker, const char *line)
{
	if (worker->pid)
		send(worker->channel, format("%s\n", line), strlen(line) + 1, MSG_NOSIGNAL);
	return read_answer(worker);
}

bool worker_start(struct worker *worker, const struct worker_context *context, const struct job *job, bool as_target)
{
	const char *answer;
	int ends[2];

	*worker = (struct worker){0};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail("can't start a process: %m");
	*worker = (struct worker){fork(), ends[0]};
	if (worker->pid == 0) {
		for (int stream = 0; stream <= STDERR_FILENO; stream++)
			dup2(ends[1], stream);
		become_worker(context, job, as_target);
		dprintf(STDOUT_FILENO, "%.*s\n", MAX_ANSWER - 1, printable(last_error()));
		_exit(1);
	}
	close(ends[1]);
	if (worker->pid < 0) {
		close(ends[0]);
		worker->pid = 0;
		return fail("can't start a process: %m");
	}
	answer = as_target ? read_answer(worker) : worker_ask(worker, "directories .");
	return same(answer, "ok") || fail("%s", answer);
}

void worker_stop(struct worker *worker)
{
	int64_t deadline = deadline_in(TIME_TO_DIE);

	if (!worker->pid)
		return;
	close(worker->channel);
	kill(-worker->pid, SIGKILL);
	kill(worker->pid, SIGKILL);
	/* We are the reaper of what it left. One that waits for a dead file server may never end. */
	while (waitpid(-worker->pid, NULL, WNOHANG) >= 0 && time_left(deadline))
		pause_for(1);
	worker->pid = 0;
}
