/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A JSON file as people save it, with the line of every value, which jansson doesn't keep. */
#pragma once

#include "util/json.h"

struct json_file {
	const char *file;
	json_t *root;
	struct line_note *notes;
	size_t note_count;
};

/* Takes a byte order mark, and UTF-16 that has one. It keeps `file`, but not `text`. The error begins "FILE:LINE". */
bool json_file_parse(struct json_file *json_file, const char *file, const char *text, size_t size);
/* "FILE:LINE" of an element of an array or a member of an object, by its position there. */
const char *json_file_position(const struct json_file *json_file, const json_t *container, size_t position);
