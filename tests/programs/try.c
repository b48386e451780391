#include "try.h"

#include <linux/io_uring.h>
#include <sys/mman.h>

long must(long result)
{
	if (result < 0) {
		printf("setup failed: %s\n", strerrorname_np(errno));
		exit(2);
	}
	return result;
}

long number(const char *text)
{
	return strtol(text, NULL, 10);
}

long octal(const char *text)
{
	return strtol(text, NULL, 8);
}

/* IOSQE_ASYNC hands it to a kernel worker thread. */
long through_io_uring(const struct io_uring_sqe *request)
{
	struct io_uring_params layout = {0};
	int ring = (int)must(syscall(SYS_io_uring_setup, 1, &layout));
	char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry =
		mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	int result;

	*entry = *request;
	entry->flags = IOSQE_ASYNC;
	*(unsigned *)(queues + layout.sq_off.tail) = 1;
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	result = ((struct io_uring_cqe *)(queues + layout.cq_off.cqes))->res;
	errno = -result;
	return result;
}

static int count_words(const char *text)
{
	int count = *text != 0;

	while ((text = strchr(text, ' ')))
		count++, text++;
	return count;
}

static const struct attempt *find(int count, char **words)
{
	const struct attempt *const groups[] = {file_attempts, network_attempts, process_attempts};

	for (size_t group = 0; group < sizeof(groups) / sizeof(*groups); group++)
		for (const struct attempt *attempt = groups[group]; attempt->name; attempt++)
			if (count > 0 && strcmp(attempt->name, words[0]) == 0 &&
			    count_words(attempt->operands) == count - 1)
				return attempt;
	fprintf(stderr, "usage: try [repeat COUNT] ATTEMPT OPERAND..., or try - to read them, one a line\n");
	for (size_t group = 0; group < sizeof(groups) / sizeof(*groups); group++)
		for (const struct attempt *attempt = groups[group]; attempt->name; attempt++)
			fprintf(stderr, "  %s %s\n", attempt->name, attempt->operands);
	exit(2);
}

static int run_one(int count, char **words)
{
	long result = find(count, words)->run(words + 1);

	puts(result < 0 ? strerrorname_np(errno) : "ok");
	fflush(stdout);
	return result < 0;
}

static int run_lines(void)
{
	static char line[16384];

	while (fgets(line, sizeof(line), stdin)) {
		char *words[8] = {strtok(line, " \t\n")};
		int count = 0;

		while (words[count] && count < 7)
			words[++count] = strtok(NULL, " \t\n");
		run_one(count, words);
		closefrom(3);
	}
	return 0;
}

int main(int count, char **words)
{
	const struct attempt *attempt;
	long failures = 0;

	if (count == 2 && strcmp(words[1], "-") == 0)
		return run_lines();
	if (count < 3 || strcmp(words[1], "repeat") != 0)
		return run_one(count - 1, words + 1);
	attempt = find(count - 3, words + 3);
	for (long left = number(words[2]); left > 0; left--)
		failures += attempt->run(words + 4) < 0;
	printf("%ld failed\n", failures);
	return 0;
}
