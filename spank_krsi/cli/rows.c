/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/rows.h"

#include <ctype.h>
#include <stdio.h>

const char *cell_text(const json_t *value)
{
	strings parts = {0};
	json_t *item;
	size_t index;

	json_array_foreach(value, index, item)
		APPEND(parts, json_is_string(item) ? json_string_value(item) : json_line(item));
	if (json_is_boolean(value))
		return json_is_true(value) ? "yes" : "no";
	if (!value || json_is_null(value) || json_is_array(value))
		return printable(join(parts, ", "));
	return printable(json_is_string(value) ? json_string_value(value) : json_line(value));
}

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static char *heading(const char *key)
{
	char *text = join(split(key, '_'), " ");

	for (char *letter = text; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	return text;
}

static bool is_numeric(const json_t *rows, const char *key)
{
	return json_is_integer(json_object_get(json_array_get(rows, 0), key));
}

static const char *cell_at(const json_t *rows, size_t line, const char *key)
{
	return line ? cell_text(json_object_get(json_array_get(rows, line - 1), key)) : heading(key);
}

void print_table(const json_t *rows, const char *columns)
{
	strings keys = words(columns, " ");
	int *widths = allocate(keys.count * sizeof(*widths));

	for (size_t line = 0; line <= json_array_size(rows); line++) {
		SCOPED_POOL;

		for (size_t i = 0; i < keys.count; i++)
			if (width_of(cell_at(rows, line, keys.items[i])) > widths[i])
				widths[i] = width_of(cell_at(rows, line, keys.items[i]));
	}
	for (size_t line = 0; line <= json_array_size(rows); line++) {
		int owed = 0; /* padding is written only when text follows it */
		SCOPED_POOL;

		for (size_t i = 0; i < keys.count; i++) {
			const char *text = cell_at(rows, line, keys.items[i]);
			int padding = widths[i] - width_of(text),
			    before = is_numeric(rows, keys.items[i]) ? padding : 0;

			if (*text)
				printf("%*s%s", owed + before, "", text);
			owed = (*text ? padding - before : owed + padding) + 2;
		}
		putchar('\n');
	}
}

/* A spreadsheet would run a cell that begins like a formula, quoted or not. */
static const char *csv_field(const json_t *value)
{
	const char *text = cell_text(value), *first = text + strspn(text, " ");

	if (json_is_integer(value))
		return text;
	if (*first && strchr("=+-@", *first))
		text = format("'%s", text);
	return strpbrk(text, "\",;") ? format("\"%s\"", join(split(text, '"'), "\"\"")) : text;
}

void write_csv_row(FILE *stream, const json_t *row, const char *columns)
{
	SCOPED_POOL;
	strings fields = words(columns, " ");

	FOR_EACH(field, fields)
		*field = row ? csv_field(json_object_get(row, *field)) : *field;
	fprintf(stream, "%s\n", join(fields, ","));
}

void print_csv(const json_t *rows, const char *columns)
{
	json_t *row;
	size_t index;

	write_csv_row(stdout, NULL, columns);
	json_array_foreach(rows, index, row)
		write_csv_row(stdout, row, columns);
}

const char *html_text(const char *text)
{
	for (const char *special = "&<>\"'"; *special; special++)
		text = join(split(text, *special), *special == '&' ? "&amp;" : format("&#%d;", *special));
	return text;
}

void write_html_table(FILE *stream, const json_t *rows, const char *columns)
{
	strings keys = words(columns, " ");

	fputs("<table>\n", stream);
	for (size_t line = 0; line <= json_array_size(rows); line++) {
		const char *tag = line ? "td" : "th";
		SCOPED_POOL;

		fputs("<tr>", stream);
		FOR_EACH(key, keys)
			fprintf(stream, "<%s%s>%s</%s>", tag, is_numeric(rows, *key) ? " class=\"number\"" : "",
				html_text(cell_at(rows, line, *key)), tag);
		fputs("</tr>\n", stream);
	}
	fputs("</table>\n", stream);
}
