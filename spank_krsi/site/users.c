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

static bool add_group(strings *groups, gid_t id, bool *has_name)
{
	const struct group *group;

	errno = 0;
	if (!(group = getgrgid(id)) && errno && errno != ENOENT)
		return fail("can't look up its group %u: %m", id);
	APPEND(*groups, format("%u", id));
	if ((*has_name = group))
		APPEND(*groups, format("%s", group->gr_name));
	return true;
}

static bool print_user(const void *argument)
{
	const struct job_facts *job = argument;
	const struct passwd *entry = getpwuid(job->uid);
	gid_t *ids = allocate(MAX_GROUPS * sizeof(*ids));
	json_t *user = json_object();
	int count = entry ? MAX_GROUPS : 0;
	strings groups = {0}, unknown = {0};
	bool has_name = false;
	uint64_t id;

	if (!entry && !job->slurm_gids.count)
		return fail("the name service doesn't know it");
	if (entry) {
		set_text(user, "name", entry->pw_name);
		set_text(user, "home", entry->pw_dir);
		set_number(user, "gid", entry->pw_gid);
		if (getgrouplist(entry->pw_name, entry->pw_gid, ids, &count) < 0)
			return fail("it is in too many groups");
	}
	/* A name service that is down doesn't say so: it names fewer groups, or lists fewer than Slurm does. */
	for (int i = 0; i < count; i++) {
		if (!add_group(&groups, ids[i], &has_name))
			return false;
		if (!has_name)
			APPEND(unknown, format("%u", ids[i]));
	}
	FOR_EACH(gid, job->slurm_gids) {
		if (contains(groups, *gid))
			continue;
		if (!parse_number(*gid, UINT32_MAX, &id) || !add_group(&groups, (gid_t)id, &has_name) || !has_name) {
			APPEND(unknown, *gid);
			add_once(&groups, *gid);
		}
	}
	set_strings(user, "groups", groups);
	set_strings(user, "unknown", unknown);
	return puts(json_line(user)) >= 0;
}

static bool find_group(const void *name)
{
	return getgrnam(name) || fail("there is no such group");
}

bool group_exists(const char *name)
{
	return subprocess_run(find_group, name, NAME_SERVICE_TIMEOUT);
}

static bool print_uid(const void *name)
{
	struct job_facts user;

	return set_user(&user, name) && printf("%u", user.uid) > 0;
}

uid_t uid_named(const char *name)
{
	uint64_t uid;

	return parse_number(subprocess_run(print_uid, name, NAME_SERVICE_TIMEOUT) ?: "", UINT32_MAX, &uid) ? (uid_t)uid
													   : (uid_t)-1;
}

bool look_up_user(struct job_facts *job)
{
	const char *answer = NULL;
	json_t *user;

	if (job->looked_up)
		return true;
	if (!job->look_up_error && !(answer = subprocess_run(print_user, job, NAME_SERVICE_TIMEOUT)))
		job->look_up_error = format("can't look up uid %u: %s", job->uid, last_error());
	if (job->look_up_error)
		return fail("%s", job->look_up_error);
	user = json_loads(answer, 0, NULL);
	job->user = get_text_or(user, "name", job->user);
	job->home = get_text(user, "home");
	job->gid = (gid_t)get_number(user, "gid");
	job->groups = get_strings(user, "groups");
	job->unknown_gids = get_strings(user, "unknown");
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
