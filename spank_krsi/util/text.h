/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Strings. Results are in the current pool, and a list doesn't copy what is added to it. Nothing here sets an error. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "util/error.h"
#include "util/pool.h"

typedef LIST(const char *) strings;
/* A list that can't be appended to, and costs no allocation. */
#define STRINGS(...) ((strings){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})

char *format(const char *pattern, ...) PRINTF(1) __attribute__((returns_nonnull));
char *copy_text(const char *text, size_t length) __attribute__((returns_nonnull));
char *lower_case(const char *text);
char *hex(const void *bytes, size_t size);

/* Empty fields are kept by split() and dropped by words(). */
strings split(const char *text, char separator);
strings words(const char *text, const char *separators);
char *join(strings list, const char *separator);
bool contains(strings list, const char *text);
void add_once(strings *list, const char *text);
void sort_strings(strings list);

/* NULL equals nothing, not even NULL. */
bool same(const char *a, const char *b);
/* Returns what follows the prefix, within `text`; or NULL. */
const char *after_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);
/* Decimal digits alone. False for anything else, NULL too, and then `*number` may have changed. */
bool parse_number(const char *text, uint64_t maximum, uint64_t *number);
const char *plural(long long count);

/* The length of the valid UTF-8 sequence at `text`, or 0. */
size_t utf8_length(const char *text, size_t left);
/* Escapes whatever could move a terminal's cursor or reorder its text. */
char *printable(const char *text);

/* The choice that a word is a near miss of, or NULL. */
const char *nearest_to(const char *word, strings choices);
/* "; did you mean 'x'?" for a near miss, and otherwise the choices. */
const char *suggestion(const char *word, strings choices);
