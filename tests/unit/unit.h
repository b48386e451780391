/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* ours has the same name */

#include "util/text.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define RUN(...) \
	int main(void) \
	{ \
		const struct CMUnitTest tests[] = {__VA_ARGS__}; \
		return cmocka_run_group_tests(tests, NULL, NULL); \
	}
#define T cmocka_unit_test

#define assert_ok(expression) \
	do { \
		if (!(expression)) { \
			print_error("%s\n", last_error()); \
			assert_true(0); \
		} \
	} while (0)

#define assert_fails(expression, message) \
	do { \
		assert_false(expression); \
		if (!strstr(last_error(), message)) \
			assert_string_equal(last_error(), message); \
	} while (0)

/* JSON with single quotes, which are easier to read in C. */
#define JSON(text) join(split(text, '\''), "\"")
