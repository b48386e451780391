/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/local.h"

int command_release(const char *about, int count, char **arguments)
{
	const char *user = NULL;
	bool everyone = false;
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Undo only confine --user NAME", .value = &user},
		{"everyone", 0, NULL, "Undo only confine --except-user", .flag = &everyone},
		{0},
	};
	struct job_facts facts = {0};
	int status = EXIT_NO;
	jobs all;

	parse_options(&(struct usage){"krsi release", "", about, 0, 0}, options, count, arguments);
	if (!need_root("release") || (user && !set_user(&facts, user)))
		return give_up();
	all = jobs_load();
	FOR_EACH(job, all) {
		bool is_named = job->kind == JOB_USER ? user && job->uid == facts.uid : everyone;

		if ((job->kind != JOB_USER && job->kind != JOB_EVERYONE) || ((user || everyone) && !is_named))
			continue;
		if (!leave_locally(job))
			return give_up();
		printf("Released %s from %s (see: krsi why %" PRId64 ")\n",
		       job->user ? printable(job->user) : "everyone", selection_names(job->profiles), job->id);
		status = EXIT_YES;
	}
	if (status == EXIT_NO)
		complain("nothing to release, and nothing was changed; krsi status lists what is confined");
	return status;
}
