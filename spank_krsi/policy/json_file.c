/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/json_file.h"

#include <stdlib.h>

#include "util/saved.h"

struct line_note {
	const json_t *container;
	size_t position;
	int line;
};

struct scanner {
	const char *at;
	int line;
	LIST(struct line_note) notes;
};

static void skip_to_token(struct scanner *scanner)
{
	for (; *scanner->at && strchr(" \t\r\n,:", *scanner->at); scanner->at++)
		scanner->line += *scanner->at == '\n' || (*scanner->at == '\r' && scanner->at[1] != '\n');
}

static void pass_token(struct scanner *scanner)
{
	skip_to_token(scanner);
	if (*scanner->at == '"') {
		while (*++scanner->at != '"')
			scanner->at += *scanner->at == '\\';
		scanner->at++;
	} else {
		scanner->at += strchr("{}[]", *scanner->at) ? 1 : strcspn(scanner->at, " \t\r\n,]}");
	}
}

/* Walks the text and the tree together: the text is known to be valid, and jansson keeps its order. */
static void note_lines(struct scanner *scanner, json_t *value) /* NOLINT(misc-no-recursion): jansson limits depth */
{
	void *member = json_object_iter(value);

	pass_token(scanner);
	for (size_t position = 0; member || position < json_array_size(value); position++) {
		skip_to_token(scanner);
		APPEND(scanner->notes, {value, position, scanner->line});
		if (member)
			pass_token(scanner);
		note_lines(scanner, member ? json_object_iter_value(member) : json_array_get(value, position));
		member = json_object_iter_next(value, member);
	}
	if (json_is_object(value) || json_is_array(value))
		pass_token(scanner);
}

static int compare_notes(const void *first, const void *second)
{
	const struct line_note *a = first, *b = second;

	if (a->container != b->container)
		return (uintptr_t)a->container < (uintptr_t)b->container ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

/* jansson says what it expected. People need to hear what they did. */
static const char *diagnose(const json_error_t *error, const char *text, size_t size)
{
	size_t at = error->position > 0 && (size_t)error->position <= size ? (size_t)error->position - 1 : 0,
	       before = at;
	const char *token = strstr(error->text, " near ");

	while (before && strchr(" \t\r\n", text[before - 1]))
		before--;
	if (!text[strspn(text, " \t\r\n")])
		return "the file is empty; a profile begins {\"version\": 1";
	if (json_error_code(error) == json_error_invalid_utf8)
		return "this is not UTF-8; save the file as UTF-8";
	if (json_error_code(error) == json_error_duplicate_key)
		return format("duplicate key %s; keep one",
			      token ? join(words(token + strlen(" near "), "\""), "") : "");
	if (json_error_code(error) == json_error_null_character ||
	    json_error_code(error) == json_error_null_byte_in_key)
		return "text can't hold \\u0000; remove it";
	if (text[at] == '`')
		return "backticks are Markdown's, not JSON's; keep only the text between the ``` lines";
	if (text[at] == '/' || text[at] == '#')
		return "JSON has no comments; use a \"comment\" key";
	if ((text[at] == ']' || text[at] == '}') && before && text[before - 1] == ',')
		return format("trailing comma before '%c'; remove it", text[at]);
	if (text[at] == '\'' || (token && (strstr(token, "\xe2\x80\x9c") || strstr(token, "\xe2\x80\x9d"))))
		return "JSON strings take straight double quotes (\")";
	if (json_error_code(error) == json_error_premature_end_of_input)
		return "the file ends too soon; close every quote, list and object";
	return format("invalid JSON: %s", error->text);
}

bool json_file_parse(struct json_file *json_file, const char *file, const char *text, size_t size)
{
	struct scanner scanner = {.line = 1};
	json_error_t error;

	if (!(scanner.at = text = text_as_saved(file, text, size)))
		return false;
	size = strlen(text);
	*json_file = (struct json_file){.file = file, .root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error)};
	if (!json_file->root)
		return fail("%s:%d: %s", file, error.line > 0 ? error.line : 1, diagnose(&error, text, size));

	note_lines(&scanner, json_file->root);
	json_file->notes = scanner.notes.items;
	json_file->note_count = scanner.notes.count;
	if (json_file->notes)
		qsort(json_file->notes, json_file->note_count, sizeof(*json_file->notes), compare_notes);
	return true;
}

const char *json_file_position(const struct json_file *json_file, const json_t *container, size_t position)
{
	struct line_note wanted = {container, position, 0};
	const struct line_note *note = json_file->notes ? bsearch(&wanted, json_file->notes, json_file->note_count,
								  sizeof(wanted), compare_notes)
							: NULL;

	return format("%s:%d", json_file->file, note ? note->line : 1);
}
