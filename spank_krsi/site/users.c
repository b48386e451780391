/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/users.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#include "util/json.h"
#include "util/subprocess.h"

#define NAME_SERVICE_TIMEOUT (20LL * SECOND)
#define MAX_GROUPS 65536

static bool print_user(const void *argument)
{
	const struct passwd *entry = getpwuid(*(const uid_t *)argument);
	gid_t *ids = allocate(MAX_GROUPS * sizeof(*ids));
	json_t *user = json_object();
	int count = MAX_GROUPS;
	strings groups = {0};

	if (!entry)
		return fail("the name service doesn't know it");
	set_text(user, "name", entry->pw_name);
	set_text(user, "home", entry->pw_dir);
	set_number(user, "gid", entry->pw_gid);
	if (getgrouplist(entry->pw_name, entry->pw_gid, ids, &count) < 0)
		return fail("it is in too many groups");
	for (int i = 0; i < count; i++) {
		const struct group *group;

		errno = 0;
		if (!(group = getgrgid(ids[i])) && errno && errno != ENOENT)
			return fail("can't look up its group %u: %m", ids[i]);

		APPEND(groups, format("%u", ids[i]));
		if (group)
			APPEND(groups, format("%s", group->gr_name));
	}
	set_strings(user, "groups", groups);
	return puts(json_line(user)) >= 0;
}

bool look_up_user(struct job_facts *job)
{
	const char *answer = NULL;
	json_t *user;

	if (job->looked_up)
		return true;
	if (!job->look_up_error && !(answer = subprocess_run(print_user, &job->uid, NAME_SERVICE_TIMEOUT)))
		job->look_up_error = format("can't look up uid %u: %s", job->uid, last_error());
	if (job->look_up_error)
		return fail("%s", job->look_up_error);
	user = json_loads(answer, 0, NULL);
	job->user = get_text(user, "name");
	job->home = get_text(user, "home");
	job->gid = (gid_t)get_number(user, "gid");
	job->groups = get_strings(user, "groups");
	job->looked_up = true;
	return true;
}

bool set_user(struct job_facts *job, const char *name)
{
	const struct passwd *entry = getpwnam(name);
	uint64_t uid = entry ? entry->pw_uid : 0;

	if (!entry && !parse_number(name, UINT32_MAX - 1, &uid))
		return fail("there is no user '%.80s'", name);
	job->uid = (uid_t)uid;
	job->user = entry ? name : NULL;
	return true;
}
