/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/local.h"
#include "enforce/binding.h"

typedef LIST(uint32_t) uids;

static bool bind_users(struct job *job, const struct pinned *pinned, uint32_t slot, void *context)
{
	const uids *spared = context;
	jobs all = jobs_load();

	FOR_EACH(other, all)
		if (other->phase == JOB_CONFINED && other->kind == job->kind && other->uid == job->uid)
			return fail("%s is already confined by %s; run krsi release first",
				    job->user ? job->user : "everyone", selection_names(other->profiles));
	if (job->kind == JOB_USER)
		return binding_add_user(pinned, slot, (uint32_t)job->uid);
	return binding_add_everyone(pinned, slot, spared->items, spared->count);
}

static bool confine(struct landing landing, const char *profiles, const char *whom)
{
	struct job job;

	if (!land_locally(&landing, profiles, &job))
		return false;
	printf("%s now confines %s, until krsi release or a reboot (see: krsi why %" PRId64 ")\n", profiles,
	       printable(whom), job.id);
	return true;
}

int command_confine(const char *about, int count, char **arguments)
{
	strings users = {0}, exceptions = {0};
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Confine this user; may be repeated", .values = &users},
		{"except-user", 0, "NAME", "Confine every uid from 1000 but this one; may be repeated",
		 .values = &exceptions},
		{0},
	};
	strings operands =
		parse_options(&(struct usage){"krsi confine", "PROFILE", about, 1, 1}, options, count, arguments);
	struct node node;
	uids spared = {0};
	struct landing landing = {.node = &node, .kind = JOB_USER, .bind = bind_users, .context = &spared};

	if (!need_root("confine") ||
	    !(!users.count != !exceptions.count || fail("give either --user NAME or --except-user NAME")) ||
	    !node_configure_from_file(&node))
		return give_up();
	FOR_EACH(user, users) {
		landing.facts = (struct job_facts){0};
		if (!set_confined_user(&landing.facts, *user) || !confine(landing, operands.items[0], *user))
			return give_up();
	}
	FOR_EACH(user, exceptions) {
		if (!set_user(&landing.facts, *user))
			return give_up();
		APPEND(spared, landing.facts.uid);
	}
	/* There is no one user, so nothing to look up for ${user} or ${home}. */
	landing.facts = (struct job_facts){.uid = (uid_t)-1, .looked_up = true};
	landing.kind = JOB_EVERYONE;
	return users.count || confine(landing, operands.items[0], format("every user but %s", join(exceptions, ", ")))
		       ? EXIT_YES
		       : give_up();
}
