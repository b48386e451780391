/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Conveniences over jansson. Values are freed with their pool, so nobody calls json_decref(). What is added to an
 * object is in the current pool, which must last as long as the object is used.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "util/text.h"

/* A missing or mistyped field reads as NULL or 0, and sets no error. Text still belongs to the object. */
const char *get_text(const json_t *object, const char *key);
const char *get_text_or(const json_t *object, const char *key, const char *otherwise);
json_int_t get_number(const json_t *object, const char *key);
bool get_flag(const json_t *object, const char *key);
strings get_strings(const json_t *object, const char *key);
/* Returns the object under a key, which it adds if need be. */
json_t *get_or_add(json_t *object, const char *key);

/* These copy the text. NULL sets nothing. Invalid UTF-8 becomes U+FFFD, and KEY_hex then holds the true bytes. */
void set_text(json_t *object, const char *key, const char *text);
void set_bytes(json_t *object, const char *key, const char *bytes, size_t size);
void set_number(json_t *object, const char *key, json_int_t number);
json_int_t saturating_sum(json_int_t a, json_int_t b);
void add_number(json_t *object, const char *key, json_int_t number);
void set_flag(json_t *object, const char *key, bool flag);
void set_strings(json_t *object, const char *key, strings list);

/* An object's values as an array, in the order of a comparison function. They are shared, not copied. */
json_t *sorted_values(json_t *object, int (*compare)(const json_t *, const json_t *));

/* One line of ASCII, safe for a terminal, without its newline. */
char *json_line(const json_t *value);
void print_json(const json_t *value);

/* Our own state files: an object with the version of its format in "v". */
#define STATE_VERSION 1

/* Fails with errno ENOENT if there is none, and EINVAL if it is damaged or of another version. */
json_t *read_state(const char *path);
/* Adds "v" to the object, and writes as replace_file() does. */
bool write_state(const char *path, json_t *object, mode_t mode);
/* A new object that shares those of the members that are there. */
json_t *pick_members(const json_t *object, strings keys);
