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

bool scan_run(struct scan *scan);
