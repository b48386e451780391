/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/quarantine.h"

#include "util/clock.h"

#define LOOK_UP_LIMIT (5LL * SECOND)
#define HINT "Your administrators have put this job in quarantine. Ask them why."

static const char *const rules[][3] = {
	{"quarantine-writes", "write"},
	{"quarantine-programs", "exec"},
	{"quarantine-network", "connect accept"},
	/* Or a process outside could be made to act for it. */
	{"quarantine-processes", "unix-connect trace", "outside"},
};

static bool read_profile(struct profile *profile)
{
	json_t *list = json_array();
	const char *text;

	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		json_t *rule = json_pack("{ss ss ss*}", "id", rules[i][0], "hint", HINT, "peer", rules[i][2]);

		set_strings(rule, "deny", words(rules[i][1], " "));
		json_array_append_new(list, rule);
	}
	text = json_line(json_pack("{si so}", "version", PROFILE_VERSION, "rules", list));
	*profile = (struct profile){.name = "quarantine"};
	return profile_parse(profile, "built in", text, strlen(text));
}

bool quarantine_prepare(struct prepared_profile *prepared, const struct node *node, const struct job *job)
{
	struct job_facts facts = job_facts_of(job);
	struct profile profile;
	bool is_ready;

	if (!read_profile(&profile))
		return false;
	*prepared = (struct prepared_profile){.chosen = {profile.name, "krsi quarantine", profile_digest(&profile),
							 .is_quarantine = true,
							 .profile = duplicate(&profile, sizeof(profile))}};
	facts.has_batch_script = facts.may_be_salloc = false;
	limit_waits(deadline_in(LOOK_UP_LIMIT));
	is_ready = plan_prepare(prepared, &profile, node, &facts);
	facts.node_list = facts.het_id = NULL;
	is_ready = is_ready || plan_prepare(prepared, &profile, node, &facts);
	limit_waits(0);
	prepared->resolved.warnings = (strings){0};
	return is_ready;
}
