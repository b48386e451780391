/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads records from a file on disk, one at a time, past whatever a power cut has left in it. */
#pragma once

#include "util/json.h"

struct record_file {
	int descriptor;
	size_t longest; /* a longer line is damage */
	off_t position; /* of the first byte that has not been used */
	bool is_damaged;
	bool has_failed; /* with the error set */
	char *bytes;
	size_t start, end, capacity;
};

/* Goes on from the descriptor's offset. Its buffer is in the current pool. */
struct record_file record_file_begin(int descriptor, size_t longest);
/* Before that: moves the offset to the start of one of the last few lines, in a file of short records. */
void record_file_skip_to_last(int descriptor);
/* The record is in the current pool. NULL at the end, or on a failure. */
json_t *record_file_next(struct record_file *file);
/* At the end: whether a last line has no newline, as while it is being written. */
bool record_file_is_cut_short(const struct record_file *file);
