/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <slurm/spank.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/protocol.h"

#define MAX_VALUE_LENGTH 120000
#define SILENCE_LIMIT (600 * 1000)

void helper_set(struct helper *helper, const char *name, const char *value)
{
	char *variable;

	if (value && helper->variable_count < MAX_VARIABLES &&
	    asprintf(&variable, "%s=%.*s", name, MAX_VALUE_LENGTH, value) >= 0)
		helper->environment[helper->variable_count++] = variable;
}

void helper_set_number(struct helper *helper, const char *name, unsigned long value)
{
	char text[24];

	snprintf(text, sizeof(text), "%lu", value);
	helper_set(helper, name, text);
}

void helper_pass(struct helper *helper, const char *name)
{
	helper_set(helper, name, getenv(name));
}

void helper_free(struct helper *helper)
{
	while (helper->variable_count)
		free(helper->environment[--helper->variable_count]);
}

static pid_t spawn(const struct helper *helper, char *const *command, int output)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	pid_t child;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	errno = posix_spawn(&child, command[0], &actions, &attributes, command, helper->environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return errno ? -1 : child;
}

/* Lines for the log may be many, so the oldest half gives way when the buffer fills. */
static bool read_output(struct helper *helper, int input)
{
	size_t used = 0, half = sizeof(helper->output) / 2;

	for (;;) {
		int ready = poll(&(struct pollfd){input, POLLIN, 0}, 1, SILENCE_LIMIT);
		ssize_t got = ready > 0 ? read(input, helper->output + used, sizeof(helper->output) - 1 - used) : -1;

		if (got < 0 && ready && errno == EINTR)
			continue;
		if (got <= 0)
			return got == 0;
		used += (size_t)got;
		helper->output[used] = 0;
		if (used == sizeof(helper->output) - 1) {
			const char *line = strchrnul(helper->output + half, '\n');

			used = strlen(line);
			memmove(helper->output, line, used + 1);
		}
	}
}

static const char *find_line(const char *text, const char *word)
{
	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		if (strncmp(text, word, strlen(word)) == 0)
			return text + strlen(word);
	return NULL;
}

bool helper_run(struct helper *helper, const char *program, const char *stage, int count, char **arguments)
{
	char **command = calloc((size_t)count + 3, sizeof(*command));
	int ends[2], wait_options = 0;
	pid_t child = -1;

	*helper->output = 0;
	if (command && pipe2(ends, O_CLOEXEC) == 0) {
		command[0] = (char *)program;
		command[1] = (char *)stage;
		for (int i = 0; i < count; i++)
			command[i + 2] = arguments[i];
		if ((child = spawn(helper, command, ends[1])) < 0)
			snprintf(helper->output, sizeof(helper->output), "krsi: can't run %s: %m\n", program);
		close(ends[1]);
		if (child > 0 && !read_output(helper, ends[0]) && kill(child, SIGKILL) == 0)
			wait_options = WNOHANG; /* it may be stuck where even that can't reach it */
		close(ends[0]);
	}
	free(command);
	/* The exit status is no use: our host may ignore SIGCHLD, or reap the child itself. */
	while (child > 0 && waitpid(child, NULL, wait_options) < 0 && errno == EINTR)
		continue;
	return find_line(helper->output, SAY_DONE);
}

char *helper_answer(const struct helper *helper, const char *word)
{
	const char *text = find_line(helper->output, word);

	return text ? strndup(text, strcspn(text, "\n")) : NULL;
}

void helper_each(const struct helper *helper, const char *word, void (*show)(int length, const char *text))
{
	for (const char *text = helper->output; (text = find_line(text, word)); text = strchr(text, '\n') + 1)
		show((int)strcspn(text, "\n"), text);
}

bool helper_said(const struct helper *helper, const char *word)
{
	return find_line(helper->output, word);
}

static void to_log(int length, const char *text)
{
	slurm_error("krsi: %.*s", length, text);
}

void helper_log(const struct helper *helper, const char *word)
{
	helper_each(helper, word, to_log);
}
