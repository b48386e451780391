/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A user's profile must mean the same once root has rebuilt it, and root must survive whatever the parser prints. */
#include <stdlib.h>

#include "compile/resolve.h"
#include "compile/table.h"
#include "site/choice.h"
#include "util/digest.h"

static void use(const struct profile *profile)
{
	struct job_facts job = sample_job;
	struct policy policy = {0};
	struct table table;

	if (policy_add(&policy, profile, &job, &(struct slurm_conf){0}))
		compile(&policy, &table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct profile parsed = {.name = "fuzz"}, rebuilt = {.name = "fuzz", .file = "fuzz"}, forged = rebuilt;
	struct site site = {.library = {.policy_dir = "/nonexistent", .shipped_dir = "/nonexistent"}};
	selection profiles = {0};
	size_t flat_size;
	char *text;
	SCOPED_POOL;

	text = memcpy(allocate(size + 1), bytes, size);
	if (choice_expand(&site, text, "", &profiles))
		FOR_EACH(chosen, profiles)
			from_base64(chosen->text ?: "", &flat_size);
	if (users_profile_rebuild(&forged, text, size))
		use(&forged);
	if (size > MAX_USERS_SIZE || !profile_parse(&parsed, "fuzz", text, size))
		return 0;
	parsed.description = NULL;
	/* A user's file that has these is refused, and root takes neither from the parser. */
	FOR_EACH(rule, parsed.rules)
		rule->alerts = rule->is_detailed = false;
	text = users_profile_flatten(&parsed, &flat_size);
	if (!users_profile_rebuild(&rebuilt, text, flat_size))
		return 0;
	if (!json_equal(profile_json(&parsed), profile_json(&rebuilt)))
		abort();
	use(&rebuilt);
	return 0;
}
