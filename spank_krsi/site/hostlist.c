/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/hostlist.h"

#include <inttypes.h>

#define MAX_RANGES_IN_NAME 8

/* Slurm counts fastest in a name's last brackets, and then in the others from the left. */
static const char *slowest_brackets(const char *name)
{
	const char *last = strrchr(name, '['), *earlier = last ? memrchr(name, '[', (size_t)(last - name)) : NULL;

	return earlier ?: last;
}

static bool expand_name(const char *name, strings *names, int depth) /* NOLINT(misc-no-recursion) */
{
	const char *open = slowest_brackets(name), *close = open ? strchr(open, ']') : NULL;
	strings ranges;

	if (!open) {
		APPEND(*names, name);
		return names->count <= MAX_JOB_NODES || fail("it has more than the limit of %d nodes", MAX_JOB_NODES);
	}
	if (!close || depth > MAX_RANGES_IN_NAME)
		return fail("its brackets are not as Slurm writes them");
	ranges = split(copy_text(open + 1, (size_t)(close - open - 1)), ',');
	FOR_EACH(range, ranges) {
		strings ends = words(*range, "-");
		uint64_t first, last;

		if (!ends.count || ends.count > 2 || **range == '-' ||
		    !parse_number(ends.items[0], UINT64_MAX - 1, &first) ||
		    !parse_number(ends.items[ends.count - 1], UINT64_MAX - 1, &last) || first > last)
			return fail("'%.40s' is not a range", *range);
		for (uint64_t number = first; number <= last; number++)
			if (!expand_name(format("%.*s%0*" PRIu64 "%s", (int)(open - name), name,
						(int)strlen(ends.items[0]), number, close + 1),
					 names, depth + 1))
				return false;
	}
	return true;
}

bool hostlist_expand(const char *list, strings *names)
{
	bool in_brackets = false;

	for (const char *start = list, *at = list;; at++) {
		in_brackets = *at == '[' || (in_brackets && *at != ']');
		if (*at && (in_brackets || !strchr(", \t\n", *at)))
			continue;
		if (at > start && !expand_name(copy_text(start, (size_t)(at - start)), names, 0))
			return fail_within("can't read the node list '%.80s'", list);
		if (!*at)
			return true;
		start = at + 1;
	}
}
