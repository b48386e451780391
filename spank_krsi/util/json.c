/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/files.h"

#define MAX_STATE_SIZE (64 << 20)

const char *get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

const char *get_text_or(const json_t *object, const char *key, const char *otherwise)
{
	const char *text = get_text(object, key);

	return text ? text : otherwise;
}

json_int_t get_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

strings get_strings(const json_t *object, const char *key)
{
	strings list = {0};
	json_t *item;
	size_t index;

	json_array_foreach(json_object_get(object, key), index, item)
		if (json_is_string(item))
			APPEND(list, json_string_value(item));
	return list;
}

json_t *get_or_add(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new_nocheck(object, key, json_object());
	return json_object_get(object, key);
}

static json_t *valid_string(const char *bytes, size_t size, bool *changed)
{
	char *text = allocate(3 * size + 1), *end = text;

	for (size_t at = 0; at < size;) {
		size_t length = bytes[at] ? utf8_length(bytes + at, size - at) : 0;

		end = length ? mempcpy(end, bytes + at, length) : stpcpy(end, "\xef\xbf\xbd");
		*changed |= !length;
		at += length ? length : 1;
	}
	return json_string_nocheck(text);
}

void set_bytes(json_t *object, const char *key, const char *bytes, size_t size)
{
	bool changed = false;

	json_object_set_new(object, key, valid_string(bytes, size, &changed));
	if (changed)
		json_object_set_new(object, format("%s_hex", key), json_string(hex(bytes, size)));
}

void set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		set_bytes(object, key, text, strlen(text));
}

void set_number(json_t *object, const char *key, json_int_t number)
{
	json_object_set_new(object, key, json_integer(number));
}

json_int_t saturating_sum(json_int_t a, json_int_t b)
{
	json_int_t sum;

	return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

void add_number(json_t *object, const char *key, json_int_t number)
{
	json_t *old = json_object_get(object, key);

	if (json_is_integer(old))
		json_integer_set(old, saturating_sum(json_integer_value(old), number));
	else
		set_number(object, key, number);
}

void set_flag(json_t *object, const char *key, bool flag)
{
	json_object_set_new(object, key, json_boolean(flag));
}

void set_strings(json_t *object, const char *key, strings list)
{
	json_t *array = json_array();
	bool changed = false;

	FOR_EACH(item, list)
		json_array_append_new(array, valid_string(*item, strlen(*item), &changed));
	json_object_set_new(object, key, array);
}

struct ranking {
	int (*compare)(const json_t *, const json_t *);
};

static int compare_values(const void *a, const void *b, void *ranking)
{
	return ((struct ranking *)ranking)->compare(*(json_t *const *)a, *(json_t *const *)b);
}

json_t *sorted_values(json_t *object, int (*compare)(const json_t *, const json_t *))
{
	LIST(json_t *) values = {0};
	json_t *array = json_array(), *value;
	const char *key;

	json_object_foreach(object, key, value)
		APPEND(values, value);
	if (values.count)
		qsort_r(values.items, values.count, sizeof(json_t *), compare_values, &(struct ranking){compare});
	FOR_EACH(item, values)
		json_array_append(array, *item);
	return array;
}

char *json_line(const json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);

	return text ? text : format("null");
}

void print_json(const json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
}

json_t *read_state(const char *path)
{
	const char *text = read_file(path, MAX_STATE_SIZE, NULL);
	json_t *object;

	if (!text)
		return NULL;
	object = json_loads(text, 0, NULL);
	errno = EINVAL;
	if (get_number(object, "v") != STATE_VERSION)
		return fail_null("%s is damaged, or was written by a newer release", path);
	return object;
}

bool write_state(const char *path, json_t *object, mode_t mode)
{
	const char *text;

	set_number(object, "v", STATE_VERSION);
	text = format("%s\n", json_line(object));
	return replace_file(path, text, strlen(text), mode);
}

json_t *pick_members(const json_t *object, strings keys)
{
	json_t *picked = json_object();

	FOR_EACH(key, keys)
		json_object_set(picked, *key, json_object_get(object, *key));
	return picked;
}
