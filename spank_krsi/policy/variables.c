/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/variables.h"

#include "util/files.h"

#include <inttypes.h>
#include <limits.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

const struct job_facts sample_job = {.id = 1,
				     .uid = 1000,
				     .user = "user",
				     .account = "account",
				     .home = "/home/user",
				     .workdir = "/home/user/work",
				     .scratch = "/tmp/scratch",
				     .spool = "/var/spool/slurmd",
				     .is_sample = true,
				     .looked_up = true};

static const char *safe_name(const char *variable, const char *name)
{
	if (!name || !*name) {
		set_error_code(same(variable, "account") ? ERROR_NO_ACCOUNT : ERROR_OTHER,
			       "the profile uses ${%s}, and this job has no %s", variable, variable);
		return NULL;
	}
	if (name[strspn(name, NAME_CHARACTERS)] || *name == '.' || *name == '-')
		return fail_null("the %s '%.80s' can't stand for ${%s}: it must match [A-Za-z0-9_][A-Za-z0-9_.-]*",
				 variable, name, variable);
	return name;
}

static const char *directory_value(const char *variable, const char *path)
{
	return path && *path == '/' && strlen(path) < PATH_MAX
		       ? path
		       : fail_null("the profile uses ${%s}, and this job has no such directory", variable);
}

static const char *value_of(const char *variable, const struct job_facts *job)
{
	if (same(variable, "user"))
		return safe_name(variable, job->user);
	if (same(variable, "account"))
		return safe_name(variable, job->account);
	if (same(variable, "job"))
		return format("%" PRIu64, job->id);
	if (same(variable, "uid"))
		return job->uid == (uid_t)-1 ? safe_name(variable, NULL) : format("%u", job->uid);
	if (same(variable, "workdir"))
		return directory_value(variable, job->workdir);
	if (same(variable, "spool"))
		return directory_value(variable, job->spool);
	if (same(variable, "scratch"))
		return directory_value(variable, job->scratch);
	if (!same(variable, "home"))
		return fail_null("unknown value '${%.40s}'%s", variable,
				 suggestion(variable, words("user uid home account job workdir scratch spool", " ")));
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

bool uses_variable(const char *value, const char *name)
{
	return strstr(value, "${") && strcasestr(value, format("${%s}", name));
}

bool check_workdir(const char *workdir, const char *home)
{
	return !path_beneath(home ?: "/", workdir) ||
	       fail("it allows by ${workdir}, and the working directory %.200s holds all of your home; submit from a project's own directory, or use --chdir",
		    workdir);
}
