/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/variables.h"

#include <inttypes.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

const struct job_facts sample_job = {.id = 1,
				     .uid = 1000,
				     .user = "user",
				     .account = "account",
				     .home = "/home/user",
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
