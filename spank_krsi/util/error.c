/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define MESSAGE_SIZE 2048

static _Thread_local char message[MESSAGE_SIZE];
static _Thread_local enum error_code last_code;

void set_error_code(enum error_code code, const char *pattern, ...)
{
	char text[MESSAGE_SIZE]; /* the old message may be one of the arguments */
	int error = errno;
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(text, sizeof(text), pattern, arguments);
	va_end(arguments);
	memcpy(message, text, strlen(text) + 1);
	last_code = code;
	errno = error;
}

enum error_code code_of_errno(void)
{
	return errno == ENOSPC || errno == EDQUOT ? ERROR_NO_SPACE : ERROR_OTHER;
}

const char *last_error(void)
{
	return message;
}

enum error_code last_error_code(void)
{
	return last_code;
}

struct error save_error(void)
{
	return (struct error){last_code, format("%s", message)};
}

void complain(const char *pattern, ...)
{
	char text[2 * MESSAGE_SIZE];
	va_list arguments;
	SCOPED_POOL;

	va_start(arguments, pattern);
	vsnprintf(text, sizeof(text), pattern, arguments);
	va_end(arguments);
	fflush(stdout);
	fprintf(stderr, "krsi: %s\n", printable(text));
}
