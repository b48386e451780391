/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "records/limits.h"

const char *const shared_table_names[KRSI_SHARED_TABLES] = {"tasks", "file_owners", "ipc_makers", "object_makers"};

strings limit_warnings(const uint64_t *hits)
{
	const char *const effects[KRSI_SHARED_TABLES] = {
		"confined tasks, so fork failed; use fewer threads",
		format("%d files with F_SETOWN, so it may have lost SIGIO from others; use fewer",
		       KRSI_FILE_OWNERS_SHARE),
		format("%d System V objects, so making more failed; remove those that it is done with",
		       KRSI_IPC_MAKERS_SHARE),
		format("%d keys, terminals and message queues, so new ones counted as another's; make fewer",
		       KRSI_OBJECT_MAKERS_SHARE),
	};
	strings warnings = {0};

	for (int table = 0; table < KRSI_SHARED_TABLES; table++)
		if (hits[table])
			APPEND(warnings, format("the job went past its share of %s (%ju time%s)", effects[table],
						(uintmax_t)hits[table], plural((long long)hits[table])));
	return warnings;
}

const char *missing_names_warning(long long count)
{
	return format("up to %lld name%s missing from its records: krsid was not running, or could not keep up", count,
		      count == 1 ? " is" : "s are");
}
