/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define LONGEST_SUGGESTED 64

char *format(const char *pattern, ...)
{
	va_list arguments;
	int error = errno, length;
	char *text;

	va_start(arguments, pattern);
	length = vsnprintf(NULL, 0, pattern, arguments);
	va_end(arguments);
	text = allocate((size_t)length + 1);
	errno = error;
	va_start(arguments, pattern);
	vsnprintf(text, (size_t)length + 1, pattern, arguments);
	va_end(arguments);
	return text;
}

char *copy_text(const char *text, size_t length)
{
	return memcpy(allocate(length + 1), text, length);
}

char *lower_case(const char *text)
{
	char *copy = copy_text(text, strlen(text));

	for (char *letter = copy; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return copy;
}

char *hex(const void *bytes, size_t size)
{
	char *text = allocate(2 * size + 1);

	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
	return text;
}

strings split(const char *text, char separator)
{
	strings fields = {0};

	for (const char *end;; text = end + 1) {
		end = strchrnul(text, separator);
		APPEND(fields, copy_text(text, (size_t)(end - text)));
		if (!*end)
			return fields;
	}
}

strings words(const char *text, const char *separators)
{
	strings found = {0};

	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		APPEND(found, copy_text(text, length));
		text += length;
	}
	return found;
}

char *join(strings list, const char *separator)
{
	size_t size = 1;
	char *text, *end;

	FOR_EACH(item, list)
		size += strlen(*item) + strlen(separator);
	end = text = allocate(size);
	FOR_EACH(item, list)
		end = stpcpy(item == list.items ? end : stpcpy(end, separator), *item);
	return text;
}

bool contains(strings list, const char *text)
{
	FOR_EACH(item, list)
		if (same(*item, text))
			return true;
	return false;
}

void add_once(strings *list, const char *text)
{
	if (!contains(*list, text))
		APPEND(*list, text);
}

static int compare_strings(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_strings(strings list)
{
	if (list.count)
		qsort(list.items, list.count, sizeof(*list.items), compare_strings);
}

bool same(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool has_suffix(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) && same(text + strlen(text) - strlen(suffix), suffix);
}

bool parse_number(const char *text, uint64_t maximum, uint64_t *number)
{
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*number = strtoull(text, &end, 10);
	return !errno && !*end && *number <= maximum;
}

const char *plural(long long count)
{
	return count == 1 ? "" : "s";
}

static size_t decode_utf8(const char *text, size_t left, uint32_t *code)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > left)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	return *code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : length;
}

size_t utf8_length(const char *text, size_t left)
{
	uint32_t code;

	return decode_utf8(text, left, &code);
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || (code >= 0x200b && code <= 0x200f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
}

char *printable(const char *text)
{
	size_t left = strlen(text);
	char *result = allocate(4 * left + 1), *end = result;

	for (size_t length; left; text += length, left -= length) {
		uint32_t code;

		length = decode_utf8(text, left, &code);
		if (length && !is_control(code)) {
			end = mempcpy(end, text, length);
		} else {
			length = 1;
			end += *text == '\n' ? snprintf(end, 3, "\\n")
					     : snprintf(end, 5, "\\x%02x", (unsigned char)*text);
		}
	}
	return result;
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Edits from one word to another, with a swap of neighbours counted as one. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b), edits[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];

	if (rows > LONGEST_SUGGESTED || columns > LONGEST_SUGGESTED || rows > columns + 2 || columns > rows + 2)
		return SIZE_MAX;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			edits[i][j] = i + j;
			if (i && j)
				edits[i][j] = smaller(smaller(edits[i - 1][j], edits[i][j - 1]) + 1,
						      edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				edits[i][j] = smaller(edits[i][j], edits[i - 2][j - 2] + 1);
		}
	}
	return edits[rows][columns];
}

const char *nearest_to(const char *word, strings choices)
{
	size_t best = strlen(word) > 4 ? 3 : 2;
	const char *nearest = NULL;

	word = lower_case(word);
	FOR_EACH(choice, choices) {
		size_t edits = distance(word, lower_case(*choice));

		if (edits < best) {
			best = edits;
			nearest = *choice;
		}
	}
	return nearest;
}

const char *suggestion(const char *word, strings choices)
{
	const char *nearest = nearest_to(word, choices);

	if (nearest)
		return format("; did you mean '%s'?", nearest);
	return choices.count ? format("; choose from: %s", join(choices, ", ")) : "";
}
