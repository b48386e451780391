/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <limits.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "try/try.h"

#define MAX_WORDS 8

static const struct attempt *const groups[] = {file_attempts,
					       fixture_attempts,
					       ioctl_attempts,
					       code_attempts,
					       mount_attempts,
					       network_attempts,
					       process_attempts,
					       ipc_attempts,
					       kernel_attempts,
					       key_attempts,
					       terminal_attempts,
					       call_attempts,
					       NULL};

uint64_t *memory;

static int count_words(const char *text)
{
	int count = *text != 0;

	while ((text = strchr(text, ' ')))
		count++, text++;
	return count;
}

static const struct attempt *find(int count, char **words)
{
	for (const struct attempt *const *group = groups; *group; group++)
		for (const struct attempt *attempt = *group; attempt->name; attempt++)
			if (count > 0 && strcmp(attempt->name, words[0]) == 0 &&
			    count_words(attempt->operands) == count - 1)
				return attempt;
	fprintf(stderr, "usage: krsi-try [repeat COUNT] ATTEMPT OPERAND..., or krsi-try - to read them, one a line\n");
	for (const struct attempt *const *group = groups; *group; group++)
		for (const struct attempt *attempt = *group; attempt->name; attempt++)
			fprintf(stderr, "  %s %s\n", attempt->name, attempt->operands);
	exit(2);
}

#define NO_ANSWER (-1)

/* Returns 0, or an errno. */
static int run_one(const struct attempt *attempt, char **operands)
{
	return attempt->run(operands) >= 0 ? 0 : errno ?: INT_MAX;
}

static int print_answer(int error)
{
	puts(error ? strerrorname_np(error) ?: "failed" : "ok");
	fflush(stdout);
	return error != 0;
}

static void *shared_memory(size_t size)
{
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(-(shared == MAP_FAILED));
	return shared;
}

/* An answer comes only after its process has ended, so that the next attempt finds no port or file still held. */
static int run_lines(void)
{
	int *answer = shared_memory(sizeof(*answer));
	static char line[16384];

	while (fgets(line, sizeof(line), stdin)) {
		char *words[MAX_WORDS] = {strtok(line, " \t\n")};
		const struct attempt *attempt;
		int count = 0, status;
		pid_t child;

		while (words[count] && count < MAX_WORDS - 1)
			words[++count] = strtok(NULL, " \t\n");
		attempt = find(count, words);
		*answer = NO_ANSWER;
		if ((child = must(fork())) == 0) {
			*answer = run_one(attempt, words + 1);
			_exit(0);
		}
		must(waitpid(child, &status, 0));
		if (WIFSIGNALED(status))
			dprintf(STDOUT_FILENO, "killed by signal %d\n", WTERMSIG(status));
		else if (*answer != NO_ANSWER)
			print_answer(*answer);
	}
	return 0;
}

int main(int count, char **words)
{
	const struct attempt *attempt;
	long failures = 0;

	if (getauxval(AT_SECURE))
		return EXIT_PRIVILEGED;
	memory = shared_memory(sizeof(*memory));
	if (count == 2 && strcmp(words[1], "-") == 0)
		return run_lines();
	if (count < 3 || strcmp(words[1], "repeat") != 0)
		return print_answer(run_one(find(count - 1, words + 1), words + 2));
	attempt = find(count - 3, words + 3);
	for (long left = number(words[2]); left > 0; left--)
		failures += attempt->run(words + 4) < 0;
	printf("%ld failed\n", failures);
	return 0;
}
