/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/saved.h"

#include <iconv.h>

static const char *from_utf16(const char *text, size_t *size)
{
	size_t left = *size, room = 2 * *size;
	char *result = allocate(room + 1), *end = result;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool converted;

	if ((intptr_t)converter == -1)
		return NULL;
	converted = iconv(converter, (char **)&text, &left, &end, &room) != SIZE_MAX;
	iconv_close(converter);
	*size = (size_t)(end - result);
	return converted ? result : NULL;
}

char *text_as_saved(const char *file, const char *bytes, size_t size)
{
	if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0) &&
	    !(bytes = from_utf16(bytes, &size)))
		return fail_null("%s:1: this is not valid UTF-16; save the file as UTF-8", file);
	if (size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
		bytes += 3;
		size -= 3;
	}
	return memchr(bytes, 0, size) ? fail_null("%s:1: the file has NUL bytes; save it as UTF-8 text", file)
				      : copy_text(bytes, size);
}
