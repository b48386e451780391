/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile that parses must survive being written out and read back. */
#include <stdlib.h>

#include "policy/lint.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct profile profile = {.name = "fuzz"}, again = {.name = "fuzz"};
	const char *text;
	SCOPED_POOL;

	if (!profile_parse(&profile, "fuzz.json", (const char *)bytes, size))
		return 0;
	profile_lint(&profile, profile.rules.count);
	text = json_line(profile_json(&profile));
	if (profile_parse(&again, "again.json", text, strlen(text))
		    ? !same(profile_digest(&profile), profile_digest(&again))
		    : last_error_code() != ERROR_DUPLICATE_ID)
		abort();
	return 0;
}
