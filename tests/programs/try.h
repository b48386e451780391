/* try: attempts one operation, and prints "ok" or the errno's name. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns a negative number, with errno set, if it failed. */
struct attempt {
	const char *name, *operands;
	long (*run)(char **operands);
};

extern const struct attempt file_attempts[], network_attempts[], process_attempts[];

#define ATTEMPT(name) static long name(__attribute__((unused)) char **operands)

/* For the steps around the one under test, whose failure would say nothing about the policy. */
long must(long result);
long number(const char *text);
long octal(const char *text);

struct io_uring_sqe;
long through_io_uring(const struct io_uring_sqe *request);
