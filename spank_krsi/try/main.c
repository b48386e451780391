#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "try/try.h"

#define MAX_WORDS 8

static const struct attempt *const groups[] = {
	file_attempts,	  fixture_attempts, ioctl_attempts, code_attempts,   mount_attempts,
	network_attempts, process_attempts, ipc_attempts,   kernel_attempts, NULL};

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

static int run_one(const struct attempt *attempt, char **operands)
{
	long result = attempt->run(operands);

	puts(result >= 0 ? "ok" : strerrorname_np(errno) ? strerrorname_np(errno) : "failed");
	fflush(stdout);
	return result < 0;
}

static int run_lines(void)
{
	static char line[16384];

	while (fgets(line, sizeof(line), stdin)) {
		char *words[MAX_WORDS] = {strtok(line, " \t\n")};
		const struct attempt *attempt;
		int count = 0, status;
		pid_t child;

		while (words[count] && count < MAX_WORDS - 1)
			words[++count] = strtok(NULL, " \t\n");
		attempt = find(count, words);
		if ((child = must(fork())) == 0)
			_exit(run_one(attempt, words + 1));
		must(waitpid(child, &status, 0));
		if (WIFSIGNALED(status))
			dprintf(STDOUT_FILENO, "killed by signal %d\n", WTERMSIG(status));
	}
	return 0;
}

int main(int count, char **words)
{
	const struct attempt *attempt;
	long failures = 0;

	if (getauxval(AT_SECURE))
		return EXIT_PRIVILEGED;
	memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(-(memory == MAP_FAILED));
	if (count == 2 && strcmp(words[1], "-") == 0)
		return run_lines();
	if (count < 3 || strcmp(words[1], "repeat") != 0)
		return run_one(find(count - 1, words + 1), words + 2);
	attempt = find(count - 3, words + 3);
	for (long left = number(words[2]); left > 0; left--)
		failures += attempt->run(words + 4) < 0;
	printf("%ld failed\n", failures);
	return 0;
}
