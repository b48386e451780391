/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * krsi-clock [--cpu] NAME COUNT COMMAND...: runs the command COUNT times, and prints NAME and the
 * nanoseconds that each run took. With --cpu, that is its CPU time, and a line NAME.wall has the whole.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long nanoseconds(struct timeval time)
{
	return time.tv_sec * 1000000000LL + time.tv_usec * 1000;
}

int main(int count, char **words)
{
	int cpu = count > 1 && strcmp(words[1], "--cpu") == 0;

	if (count < 4 + cpu)
		return 2;
	words += cpu;
	for (long left = strtol(words[2], NULL, 10); left > 0; left--) {
		long long start = now();
		struct rusage usage;
		int status;

		if (fork() == 0)
			_exit(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) < 0 || execvp(words[3], words + 3));
		if (wait3(&status, 0, &usage) < 0 || status)
			return 1;
		printf("%s%s %lld\n", words[1], cpu ? ".wall" : "", now() - start);
		if (cpu)
			printf("%s %lld\n", words[1], nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime));
	}
	return fflush(stdout) != 0;
}
