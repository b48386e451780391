/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/expectation.h"

#include <sys/param.h>

#include "accounting/comment.h"
#include "records/journal.h"
#include "site/selection.h"

#define OPTION "--krsi-policy"

/* The name service is asked once for each. */
static void take_user(struct expectations *work, struct job_facts *facts)
{
	const char *key = format("%u", facts->uid);
	USING_POOL(work->pool);
	const struct job_facts *user;

	if (!json_object_get(work->user_places, key)) {
		struct job_facts found = {.uid = facts->uid};

		look_up_user(&found);
		set_number(work->user_places, key, (json_int_t)work->users.count);
		APPEND(work->users, found);
	}
	user = &work->users.items[get_number(work->user_places, key)];
	facts->looked_up = user->looked_up;
	facts->look_up_error = user->look_up_error;
	facts->unknown_gids = user->unknown_gids;
	facts->user = user->user ?: facts->user;
	facts->groups = user->groups;
}

/* What follows the option on a command line, or NULL. */
static const char *choice_in(const char *line)
{
	const char *rest = strstr(line, " " OPTION);

	rest = rest ? rest + strlen(" " OPTION) : "";
	return *rest == '=' || *rest == ' ' ? copy_text(rest + 1, MIN(strcspn(rest + 1, " "), MAX_NAME_LENGTH)) : NULL;
}

static json_t *describe_kind(struct expectations *work, struct job_facts facts, const char *choice, bool has_comment)
{
	const struct site *site = work->site;
	json_t *about = json_object();
	selection profiles, exempted;
	bool is_decided;

	if (site_goes_by(site, REQUIRE_GROUP))
		take_user(work, &facts);
	else
		facts.looked_up = true;
	is_decided = site_select(site, &facts, choice ? "none" : NULL, &profiles, &exempted);
	if (choice && !same(choice, "none"))
		selection_add(&profiles, (struct chosen){choice, .reason = OPTION});
	if (!facts.uid || (is_decided && !profiles.count && !has_comment))
		return json_null();
	set_number(about, "uid", facts.uid);
	set_text(about, "user", facts.user);
	set_text(about, "account", facts.account);
	set_text(about, "partition", facts.partition);
	json_object_set_new(about, "profiles", selection_json(profiles));
	return about;
}

struct expectations expectations_begin(const struct site *site)
{
	return (struct expectations){site, pool_current(), json_object(), .user_places = json_object()};
}

/* Most jobs are like one before. */
const json_t *expectation_for(struct expectations *work, const struct slurm_run *run)
{
	const struct job_facts *facts = &run->facts;
	const char *choice = choice_in(run->submit_line);
	bool has_comment = strstr(run->system_comment, COMMENT_MARK);
	const char *key = format("%u\n%s\n%s\n%s\n%s\n%d\n%s", facts->uid, facts->account ?: "", facts->partition,
				 facts->qos, facts->reservation, has_comment, choice ?: "");
	json_t *about = json_object_get(work->kinds, key);

	if (!about) {
		USING_POOL(work->pool);

		json_object_set_new_nocheck(work->kinds, key, about = describe_kind(work, *facts, choice, has_comment));
	}
	return json_is_object(about) ? about : NULL;
}
