/* A function that can fail returns false or NULL, and leaves a message for the thread here. */
#pragma once

#include <stdbool.h>

#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

void set_error(const char *pattern, ...) PRINTF(1);
const char *last_error(void);

#define fail(...) (set_error(__VA_ARGS__), false)
#define fail_null(...) (set_error(__VA_ARGS__), NULL)
/* Says where the last error happened. */
#define fail_within(pattern, ...) fail(pattern ": %s", __VA_ARGS__, last_error())

/* Writes a line to standard error, after the program's name, with control characters made visible. */
void complain(const char *pattern, ...) PRINTF(1);
