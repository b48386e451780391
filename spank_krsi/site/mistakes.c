/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/mistakes.h"

#define RETYPE "; retype it as a plain space"

const char *hidden_character(const char *text)
{
	/* The first and last of each range of UTF-8 sequences. */
	static const char *const ranges[][3] = {
		{"\r", "\r",
		 "it has a carriage return (CRLF), which Slurm takes for part of a word; save the file with Unix line ends"},
		{"\xef\xbb\xbf", "\xef\xbb\xbf", "it has a byte order mark; save the file without one"},
		{"\xc2\xa0", "\xc2\xa0", "it has a no-break space" RETYPE},
		{"\xa0", "\xa0", "it has a no-break space" RETYPE},
		{"\xe2\x80\xaf", "\xe2\x80\xaf", "it has a no-break space" RETYPE},
		{"\x01", "\x1f", "it has a control character; remove it"},
		{"\xc2\xad", "\xc2\xad", "it has a soft hyphen; remove it"},
		{"\xe2\x80\x80", "\xe2\x80\x8f", "it has a typographic or zero-width space" RETYPE},
		/* NOLINTNEXTLINE(misc-misleading-bidirectional): they are escaped */
		{"\xe2\x80\xa8", "\xe2\x80\xae", "it has an invisible Unicode character; remove it"},
		{"\xe2\x81\x9f", "\xe2\x81\xa0", "it has a typographic or zero-width space" RETYPE},
		{"\xe3\x80\x80", "\xe3\x80\x80", "it has an ideographic space" RETYPE},
	};

	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		length = utf8_length(text, left) ?: 1;
		for (size_t i = 0; i < COUNT_OF(ranges); i++)
			if (strlen(ranges[i][0]) == length && memcmp(text, ranges[i][0], length) >= 0 &&
			    memcmp(text, ranges[i][1], length) <= 0)
				return ranges[i][2];
	}
	return NULL;
}

bool looks_like_argument(const char *text)
{
	size_t length = strcspn(text, ".=,");

	return text[length] && text[length] != ',' && strchr(text, '=') &&
	       contains(ARGUMENT_KEYS, lower_case(copy_text(text, length)));
}

static const char *find_mistake(const char *argument)
{
	const char *equals = strchrnul(argument, '='), *key = copy_text(argument, (size_t)(equals - argument));
	strings values = words(*equals ? equals + 1 : "", ",");

	if (hidden_character(argument))
		return hidden_character(argument);
	if (same(argument, "\\"))
		return "a line needs no continuation in an included file, and can have none in plugstack.conf";
	if (strchr(argument, ';'))
		return "';' separates nothing here; put a space between arguments, and a comma between values";
	for (const char *comma = equals; (comma = strchr(comma, ',')); comma++)
		if (looks_like_argument(comma + 1))
			return "a comma doesn't end an argument; put a space between arguments";
	FOR_EACH(value, values)
		if (strchr("/$", **value) && (strstr(*value, ":/") || strstr(*value, ":${")))
			return "':' separates nothing here; put a comma between paths";
	if (has_suffix(argument, "\"") || has_suffix(argument, "'") || strstr(argument, "\xe2\x80"))
		return "it has a quotation mark or a typographic dash, which is taken as written; retype it without";
	if ((after_prefix(lower_case(key), "require.") || after_prefix(lower_case(key), "exempt.")) &&
	    strpbrk(key, "|("))
		return "a pattern is a glob of one name; give one argument for each";
	return NULL;
}

const char *argument_mistake(const char *argument)
{
	/* A site may have thousands. */
	return argument[strspn(argument, "abcdefghijklmnopqrstuvwxyz0123456789._=-/*")] ? find_mistake(argument) : NULL;
}
