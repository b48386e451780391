/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * krsi-try attempts one operation, and prints "ok" or the errno's name. `krsi selftest` and the cluster suite
 * both probe with it. It has no privilege, and each attempt has a process of its own, so none cleans up.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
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

extern const struct attempt file_attempts[], fixture_attempts[], ioctl_attempts[], code_attempts[], mount_attempts[],
	network_attempts[], call_attempts[], process_attempts[], ipc_attempts[], kernel_attempts[], key_attempts[],
	terminal_attempts[];

#define ATTEMPT(name) static long name(__attribute__((unused)) char **operands)

/* A copy that is setuid, setgid or has capabilities does nothing but end with this. */
#define EXIT_PRIVILEGED 3

/* System calls newer than some C libraries. Their numbers are the same on every architecture. */
enum { CALL_FCHMODAT2 = 452, CALL_SETXATTRAT = 463, CALL_OPEN_TREE_ATTR = 467, CALL_FILE_SETATTR = 469 };

/*
 * For the steps around the one under test, whose failure would say nothing about the policy. On a negative result it
 * prints "setup failed" and exits.
 */
int must(long result);
/* Fails with this errno. */
long failure(int error);
/* Takes the error as success: it comes after the kernel has asked the policy. */
long unless(int error, long result);
/* Leaves a child that holds what we have open for a while, or until its process group is killed. */
long linger(void);
/* Whether an operand asks for a new object of our own, in place of one that it would name. */
bool is_own(const char *operand);
long number(const char *text);
mode_t octal(const char *text);
/* Never freed. */
char *joined(const char *directory, const char *name);

/* Outlasts the attempt, when they are read from standard input. */
extern uint64_t *memory;

struct io_uring_sqe;
/*
 * Submits one request to a new ring, and returns as a system call does. If there can be no ring, it exits as must()
 * does.
 */
long through_io_uring(const struct io_uring_sqe *request);
/* As a 32-bit x86 program would make it. ENOSYS wherever those can't run. */
long syscall_32(int call, uint32_t first, uint32_t second, uint32_t third);
