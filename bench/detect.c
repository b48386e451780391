/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * krsi-detect COUNT VICTIM: the KRSI paper's detection experiment. Tries COUNT of each action in a random
 * order, and prints how many of each were denied. VICTIM is a process of this user's outside the job.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CREATE, OTHER_WRITE, SETUID, RUN_SETUID, PROXY, TCP, UDP, KILL, ACTION_COUNT };

static const char *const names[] = {"create", "other-write", "setuid", "run-setuid", "proxy", "tcp", "udp", "kill"};

static int run_setuid(void)
{
	int status = 0;

	if (fork() == 0)
		_exit(execl("/usr/bin/su", "su", "--version", NULL) < 0 ? errno : 0);
	wait(&status);
	errno = WEXITSTATUS(status);
	return -errno;
}

static int use_network(int action)
{
	struct sockaddr_in outside = {AF_INET, htons(80), {inet_addr("192.0.2.1")}, {0}};
	int made = socket(AF_INET, action == UDP ? SOCK_DGRAM : SOCK_STREAM, 0), result;

	if (action == PROXY)
		result = listen(made, 1);
	else if (action == TCP)
		result = connect(made, (struct sockaddr *)&outside, sizeof(outside));
	else
		result = (int)sendto(made, "x", 1, 0, (struct sockaddr *)&outside, sizeof(outside));
	close(made);
	return result;
}

static int act(int action, pid_t victim)
{
	switch (action) {
	case CREATE:
		return open("open", O_WRONLY | O_CREAT, 0666);
	case OTHER_WRITE:
		return chmod("file", 0646);
	case SETUID:
		return chmod("file", 04644);
	case RUN_SETUID:
		return run_setuid();
	case KILL:
		return kill(victim, SIGKILL);
	default:
		return use_network(action);
	}
}

int main(int count, char **words)
{
	long each = count == 3 ? strtol(words[1], NULL, 10) : 0, tried[ACTION_COUNT] = {0}, denied[ACTION_COUNT] = {0};

	umask(0);
	if (each <= 0 || close(open("file", O_WRONLY | O_CREAT, 0644)) < 0)
		return 2;
	for (long left = each * ACTION_COUNT; left > 0;) {
		int action = (int)(lrand48() % ACTION_COUNT);

		if (tried[action] < each) {
			tried[action]++;
			left--;
			denied[action] += act(action, (pid_t)strtol(words[2], NULL, 10)) < 0 && errno == EPERM;
		}
	}
	for (int action = 0; action < ACTION_COUNT; action++)
		printf("%s %ld\n", names[action], denied[action]);
	return 0;
}
