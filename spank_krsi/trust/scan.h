/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the programs, scripts and libraries under some paths, and hashes those that changed. */
#pragma once

#include "trust/manifest.h"

struct scan {
	strings paths;
	const char *cache; /* a file that remembers the last scan */
	const struct private_key *key;
	void (*progress)(size_t done, size_t total);

	struct manifest manifest;
	size_t files, hashed;
	strings left_out; /* code that any user could have changed */
};

/*
 * The caller sets the first four fields, and this sets the rest. `progress` runs in the caller's thread. It fails if
 * anything can't be read, if it finds no code, or if it can't write the cache. A bad cache is only ignored.
 */
bool scan_run(struct scan *scan);
