/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * hoard owners|ipc COUNT COMMAND...: sets F_SETOWN on that many files, or makes that many System V objects in
 * namespaces of its own. It prints how many it got, and keeps them while the command runs.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <unistd.h>

#define OBJECTS_IN_NAMESPACE 30000

static bool own_file(void)
{
	return fcntl(open("/dev/null", O_RDONLY | O_CLOEXEC), F_SETOWN, getpid()) == 0;
}

static bool make_object(long made)
{
	if (made % OBJECTS_IN_NAMESPACE == 0 &&
	    (unshare(CLONE_NEWIPC | (made ? 0 : CLONE_NEWUSER)) < 0 || open("/proc/self/ns/ipc", O_CLOEXEC) < 0))
		return false;
	return semget(IPC_PRIVATE, 1, 0600) >= 0;
}

int main(int count, char **words)
{
	long wanted = count > 3 ? strtol(words[2], NULL, 10) : 0, got = 0;
	struct rlimit limit;
	int status;

	if (!wanted || getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return 2;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	while (got < wanted && (strcmp(words[1], "owners") == 0 ? own_file() : make_object(got)))
		got++;
	printf("%ld %s\n", got, got < wanted ? strerrorname_np(errno) : "ok");
	fflush(stdout);
	if (fork() == 0)
		return execvp(words[3], words + 3);
	return wait(&status) < 0 || status;
}
