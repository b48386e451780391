/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A function that can fail returns false, NULL or -1, and leaves an error for the thread here. The message is
 * for people. A caller that must tell one failure from another asks for its code.
 */
#pragma once

#include <stdbool.h>

#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

enum error_code {
	ERROR_OTHER,
	ERROR_TIMED_OUT,
	ERROR_NODE_FAULT,   /* no job could be confined here, so the node may be drained */
	ERROR_HOOK_REFUSED, /* one hook can't be used on this kernel */
	ERROR_NOT_LOADED,   /* a build has nothing pinned */
	ERROR_NO_SPACE,	    /* on a file system */
	ERROR_NO_SLOT,	    /* for another binding */
	ERROR_NO_ACCOUNT,
	ERROR_NO_SUCH_JOB,
	ERROR_NO_SUCH_POLICY,
	ERROR_DUPLICATE_ID,
	ERROR_UNREADABLE, /* by this user, though perhaps not by root */
};

/* Leaves errno as it was. */
void set_error_code(enum error_code code, const char *pattern, ...) PRINTF(2);
#define set_error(...) set_error_code(ERROR_OTHER, __VA_ARGS__)
/* The next error overwrites it. */
const char *last_error(void);
enum error_code last_error_code(void);

#define fail(...) (set_error(__VA_ARGS__), false)
#define fail_null(...) (set_error(__VA_ARGS__), NULL)
#define fail_as(code, ...) (set_error_code(code, __VA_ARGS__), false)
/* For a call that writes, and has set errno. */
enum error_code code_of_errno(void);
#define fail_to_write(...) fail_as(code_of_errno(), __VA_ARGS__)
/* Says where the last error happened, and keeps its code. */
#define fail_within(pattern, ...) fail_as(last_error_code(), pattern ": %s", __VA_ARGS__, last_error())

/* A copy of the last error, in the current pool, to outlast the clearing up. */
struct error {
	enum error_code code;
	const char *message;
};

struct error save_error(void);
#define fail_again(error) fail_as((error).code, "%s", (error).message)

/* Writes a line to standard error, after the program's name, with control characters made visible. */
void complain(const char *pattern, ...) PRINTF(1);
