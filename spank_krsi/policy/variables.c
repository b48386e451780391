#include "policy/variables.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <strings.h>

#include "util/errand.h"
#include "util/json.h"

#define NAME_SERVICE_TIMEOUT (20LL * SECOND)
#define MAX_GROUPS 65536
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

const struct job_facts sample_job = {.id = 1, .uid = 1000, .user = "user", .account = "account", .home = "/home/user"};

static const char *safe_name(const char *variable, const char *name)
{
	if (!name || !*name)
		return fail_null("the profile uses ${%s}, and this job has no %s", variable, variable);
	if (name[strspn(name, NAME_CHARACTERS)] || *name == '.' || *name == '-')
		return fail_null("the %s '%.80s' can't stand for ${%s}: it must match [A-Za-z0-9_][A-Za-z0-9_.-]*",
				 variable, name, variable);
	return name;
}

static const char *value_of(const char *variable, const struct job_facts *job)
{
	if (same(variable, "user"))
		return safe_name(variable, job->user);
	if (same(variable, "account"))
		return safe_name(variable, job->account);
	if (same(variable, "job"))
		return format("%" PRIu64, job->id);
	if (!same(variable, "home"))
		return fail_null("unknown value '${%.40s}'%s", variable,
				 suggestion(variable, words("user home account job", " ")));
	if (!job->home || *job->home != '/' || !job->home[strspn(job->home, "/.")] ||
	    contains(words(job->home, "/"), ".."))
		return fail_null("the profile uses ${home}, and this job has no home directory of its own");
	return job->home;
}

bool substitute(const char **value, const struct job_facts *job)
{
	const char *rest = *value;
	strings parts = {0};

	for (const char *start, *end; (start = strstr(rest, "${")); rest = end + 1) {
		const char *replacement;

		if (!(end = strchr(start, '}')))
			return fail("'%.80s' has a '${' with no '}'", *value);
		if (!(replacement = value_of(lower_case(copy_text(start + 2, (size_t)(end - start - 2))), job)))
			return false;
		APPEND(parts, copy_text(rest, (size_t)(start - rest)));
		APPEND(parts, replacement);
	}
	if (parts.count) {
		APPEND(parts, rest);
		*value = join(parts, "");
	}
	return true;
}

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
	if (!job->look_up_error && !(answer = errand_run(print_user, &job->uid, NAME_SERVICE_TIMEOUT)))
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
