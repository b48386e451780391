/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * krsi-micro NAME...: lmbench-style tests. Prints each test's name and the nanoseconds an operation took
 * in each batch. bench/prepare makes the files. With BENCH_BATCH, a batch grows until it takes that many nanoseconds.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DEEP_FILE "/tmp/bench/a/b/c/d/e/file" /* eight components */
#define NEW_FILE "/tmp/bench/a/b/c/d/e/new"
#define MOVED_FILE "/tmp/bench/a/b/c/d/e/moved"
#define LONG "a_name_too_long_for_a_dentry_to_keep_inside"
#define LONG_FILE "/tmp/" LONG "/" LONG "/" LONG "/" LONG "/" LONG "/" LONG "/" LONG
#define NFS_FILE "/tmp/bench/nfs/b/c/d/e/file"
#define NEW_NFS_FILE "/tmp/bench/nfs/b/c/d/e/new"
#define BATCHES 31

static int zero, null, listener, datagrams[2], stream[2], pipe_ends[2], unix_ends[2];
static struct sockaddr_in tcp_address, udp_address;
static char byte;

static long must(long result)
{
	if (result < 0) {
		perror("krsi-micro");
		exit(1);
	}
	return result;
}

static int bound_socket(int type, struct sockaddr_in *address)
{
	int made = (int)must(socket(AF_INET, type, 0));

	*address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	must(bind(made, (struct sockaddr *)address, sizeof(*address)));
	must(getsockname(made, (struct sockaddr *)address, &(socklen_t){sizeof(*address)}));
	return made;
}

static void connect_pair(int *ends)
{
	ends[0] = (int)must(socket(AF_INET, SOCK_STREAM, 0));
	must(connect(ends[0], (struct sockaddr *)&tcp_address, sizeof(tcp_address)));
	ends[1] = (int)must(accept(listener, NULL, NULL));
}

static void pass_byte(int from, int to)
{
	must(write(from, &byte, 1));
	must(read(to, &byte, 1));
}

static void run_child(char *const *command)
{
	int status = 0;

	if (must(fork()) == 0)
		_exit(command ? execv(command[0], command) : 0);
	must(wait(&status) < 0 || status ? -1 : 0);
}

static void ignore(int signal)
{
	(void)signal;
}

#define TEST(name, ...) \
	static void test_##name(void) \
	{ \
		__VA_ARGS__; \
	}

TEST(null, syscall(SYS_getppid))
TEST(read, must(read(zero, &byte, 1)))
TEST(write, must(write(null, &byte, 1)))
TEST(stat, must(stat(DEEP_FILE, &(struct stat){0})))
TEST(open, close((int)must(open(DEEP_FILE, O_RDONLY))))
TEST(open_write, close((int)must(open(DEEP_FILE, O_WRONLY))))
TEST(open_long, close((int)must(open(LONG_FILE, O_WRONLY))))
TEST(open_nfs, close((int)must(open(NFS_FILE, O_WRONLY))))
TEST(create, close((int)must(open(NEW_FILE, O_WRONLY | O_CREAT, 0664))), must(unlink(NEW_FILE)))
TEST(create_nfs, close((int)must(open(NEW_NFS_FILE, O_WRONLY | O_CREAT, 0664))), must(unlink(NEW_NFS_FILE)))
TEST(rename, must(rename(DEEP_FILE, MOVED_FILE)), must(rename(MOVED_FILE, DEEP_FILE)))
TEST(select, fd_set set = {0}; FD_SET(zero, &set); must(select(zero + 1, &set, NULL, NULL, NULL)))
TEST(pipe, pass_byte(pipe_ends[1], pipe_ends[0]))
TEST(unix, pass_byte(unix_ends[0], unix_ends[1]))
TEST(signal, must(kill(getpid(), SIGUSR1)))
TEST(tcp_connect, int ends[2]; connect_pair(ends); close(ends[0]); close(ends[1]))
TEST(tcp_send, pass_byte(stream[0], stream[1]))
TEST(tcp_bulk, static char block[32 << 10]; must(write(stream[0], block, sizeof(block)));
     must(recv(stream[1], block, sizeof(block), MSG_WAITALL)))
TEST(udp_send, must(sendto(datagrams[0], &byte, 1, 0, (struct sockaddr *)&udp_address, sizeof(udp_address))),
     must(read(datagrams[1], &byte, 1)))
TEST(fork, run_child(NULL))
TEST(exec, run_child((char *[]){"/usr/bin/true", NULL}))
TEST(shell, run_child((char *[]){"/bin/sh", "-c", "/usr/bin/true", NULL}))

/* These two are denied where a profile forbids other-write. */
TEST(chmod_666, chmod(DEEP_FILE, 0666))

static void stress_metadata(mode_t mode)
{
	int file = open(NEW_FILE, O_WRONLY | O_CREAT, mode);

	if (file >= 0)
		must(write(file, &byte, 1) | close(file) | unlink(NEW_FILE));
}

TEST(metadata_666, stress_metadata(0666))
TEST(metadata, stress_metadata(0664))

#define ROW(name, batch) {#name, test_##name, batch}

/* A batch is short enough that most see no timer interrupt. */
static const struct test {
	const char *name;
	void (*run)(void);
	int batch;
} tests[] = {
	ROW(null, 500),	     ROW(read, 200),	  ROW(write, 200),    ROW(stat, 50),	 ROW(open, 50),
	ROW(open_write, 50), ROW(create, 10),	  ROW(select, 100),   ROW(pipe, 100),	 ROW(unix, 50),
	ROW(signal, 50),     ROW(tcp_connect, 5), ROW(tcp_send, 20),  ROW(udp_send, 20), ROW(fork, 1),
	ROW(exec, 1),	     ROW(shell, 1),	  ROW(chmod_666, 20), ROW(metadata, 10), ROW(metadata_666, 10),
	ROW(tcp_bulk, 4),    ROW(open_long, 50),  ROW(rename, 10),    ROW(open_nfs, 2),	 ROW(create_nfs, 1),
};

static double time_batch(const struct test *test, long size)
{
	/* The threads of an NFS server on the same machine vary by more than any configuration adds. */
	clockid_t clock = strstr(test->name, "_nfs") ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
	struct timespec start, end;

	clock_gettime(clock, &start);
	for (long left = size; left > 0; left--)
		test->run();
	clock_gettime(clock, &end);
	return (double)((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}

static void measure(const struct test *test, double least)
{
	double costs[BATCHES];
	long size = test->batch;

	while (time_batch(test, size) < least) /* which also warms the caches */
		size *= 2;
	for (int batch = 0; batch < BATCHES; batch++)
		costs[batch] = time_batch(test, size) / (double)size;
	printf("%s", test->name);
	for (int batch = 0; batch < BATCHES; batch++)
		printf(" %.1f", costs[batch]);
	printf("\n");
	fflush(stdout);
}

int main(int count, char **names)
{
	const char *least = getenv("BENCH_BATCH");

	umask(0);
	signal(SIGUSR1, ignore);
	zero = (int)must(open("/dev/zero", O_RDONLY));
	null = (int)must(open("/dev/null", O_WRONLY));
	must(pipe(pipe_ends) | socketpair(AF_UNIX, SOCK_STREAM, 0, unix_ends));
	must(listen(listener = bound_socket(SOCK_STREAM, &tcp_address), 1));
	connect_pair(stream);
	datagrams[0] = (int)must(socket(AF_INET, SOCK_DGRAM, 0));
	datagrams[1] = bound_socket(SOCK_DGRAM, &udp_address);

	for (int i = 1; i < count; i++) {
		const struct test *test = tests, *end = tests + sizeof(tests) / sizeof(*tests);

		while (test < end && strcmp(test->name, names[i]) != 0)
			test++;
		errno = EINVAL;
		must(test < end ? 0 : -1);
		measure(test, least ? strtod(least, NULL) : 0);
	}
	chmod(DEEP_FILE, 0644); /* for the next configuration to have other-write to deny */
	return 0;
}
