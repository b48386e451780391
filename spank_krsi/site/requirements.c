/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/requirements.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "site/controller.h"
#include "util/clock.h"

#define SQUEUE_TIMEOUT (20LL * SECOND)

bool pattern_matches(const struct requirement *requirement, const char *name)
{
	/* Slurm lower-cases these. */
	bool folds = requirement->kind == REQUIRE_ACCOUNT || requirement->kind == REQUIRE_QOS;

	/* Of thousands, most are plain names. */
	if (name && requirement->is_plain)
		return (folds ? strcasecmp : strcmp)(requirement->pattern, name) == 0;
	return name && *name && fnmatch(requirement->pattern, name, folds ? FNM_CASEFOLD : 0) == 0;
}

static bool matches(const struct requirement *requirement, const struct job_facts *job)
{
	const char *facts[] = {[REQUIRE_USER] = job->user,
			       [REQUIRE_ACCOUNT] = job->account,
			       [REQUIRE_PARTITION] = job->partition,
			       [REQUIRE_QOS] = job->qos,
			       [REQUIRE_RESERVATION] = job->reservation,
			       [REQUIRE_OTHER] = NULL};

	if (requirement->kind != REQUIRE_GROUP)
		return pattern_matches(requirement, facts[requirement->kind]);
	FOR_EACH(group, job->groups)
		if (pattern_matches(requirement, *group))
			return true;
	return false;
}

/* Whether the job is known not to match, or only not known to match. */
static bool is_sure_of_mismatch(const struct requirement *requirement, struct job_facts *job)
{
	const char *pattern = requirement->pattern;
	uint64_t gid;

	if (requirement->kind == REQUIRE_USER && !job->user)
		job->look_up_error = format("neither this node nor Slurm has a name for uid %u", job->uid);
	else if (requirement->kind != REQUIRE_GROUP || !job->unknown_gids.count ||
		 (!contains(job->unknown_gids, UNLISTED_GIDS) &&
		  (parse_number(pattern, UINT32_MAX, &gid) || (!strpbrk(pattern, "*?[") && group_exists(pattern)))))
		return true;
	else
		job->look_up_error =
			format("the job has groups that this node can't name (%.100s); is its name service down?",
			       join(job->unknown_gids, ", "));
	return fail("can't tell whether %s applies: %s", requirement->argument.text, job->look_up_error);
}

static bool ask_controller(const struct requirement *requirement, struct job_facts *job)
{
	const char **fact = requirement->kind == REQUIRE_QOS ? &job->qos : &job->reservation;

	if (!*fact && !job->controller_error &&
	    !(*fact = ask_job_field((int64_t)job->id, requirement->kind == REQUIRE_QOS ? "QOS" : "Reservation",
				    SQUEUE_TIMEOUT)))
		job->controller_error = format("can't ask the controller about the job: %s", last_error());
	return *fact || fail("can't tell whether %s applies: %s", requirement->argument.text, job->controller_error);
}

/* Learns what `matches` needs. Not knowing a fact must not free the job from a profile. */
static bool learn(const struct requirement *requirement, struct job_facts *job)
{
	switch (requirement->kind) {
	case REQUIRE_USER:
	case REQUIRE_GROUP:
		return look_up_user(job) && (matches(requirement, job) || is_sure_of_mismatch(requirement, job));
	case REQUIRE_PARTITION:
		return job->partition || fail("Slurm didn't tell the prolog the job's partition, which %s needs",
					      requirement->argument.text);
	case REQUIRE_QOS:
	case REQUIRE_RESERVATION:
		return ask_controller(requirement, job);
	default:
		return true;
	}
}

static void note_doubt(struct job_facts *job, const char *message)
{
	job->doubt = job->doubt ?: format("%s", message);
}

/* Fails if the job's account can't name a profile. */
static const char *profile_of(const struct requirement *requirement, const struct job_facts *job)
{
	const char *name = name_for_account(requirement->profile, job->account ?: "");

	if (!name)
		return requirement->profile;
	if (!job->account)
		return fail_null("%s needs an account, and this job has none; give one with --account",
				 requirement->argument.text);
	return check_name("profile", name)
		       ? name
		       : fail_null("%s: the account '%.80s' can't name a profile; require one by name for it",
				   requirement->argument.text, job->account);
}

/* An account that is named like a profile must not lift it. */
/* The last clause is for ${ACCOUNT}, which may be in any case. */
static bool lifts(const struct requirement *exemption, const struct requirement *requirement, const char *name)
{
	return same(exemption->profile, requirement->profile) || same(exemption->profile, name) ||
	       (name_for_account(exemption->profile, "") && name_for_account(requirement->profile, "") &&
		same(name_for_account(exemption->profile, "?"), name_for_account(requirement->profile, "?")));
}

/* Returns its argument, or NULL. */
static const char *find_exemption(const struct site *site, struct job_facts *job, const struct requirement *requirement,
				  const char *name)
{
	const char *doubt = NULL;

	FOR_EACH(exemption, site->exemptions) {
		if (!lifts(exemption, requirement, name))
			continue;
		if (!learn(exemption, job))
			doubt = save_error().message;
		else if (matches(exemption, job))
			return exemption->argument.text;
	}
	if (doubt)
		note_doubt(job, doubt);
	return NULL;
}

static void add_required(const struct site *site, struct job_facts *job, const struct requirement *requirement,
			 selection *profiles, selection *exempted)
{
	const char *name = profile_of(requirement, job), *problem = name ? NULL : save_error().message,
		   *exemption = find_exemption(site, job, requirement, name);

	if (exemption)
		selection_add(exempted, (struct chosen){name ?: requirement->profile, .reason = exemption});
	else if (name)
		selection_add(profiles, (struct chosen){name, requirement->argument.text,
							.forced_audit = site->audit_mode == SET_ON, .is_required = true,
							.must_be_sites = name != requirement->profile});
	else
		note_doubt(job, problem);
}

bool select_required(const struct site *site, struct job_facts *job, selection *profiles, selection *exempted)
{
	requirements candidates = {0};
	bool matched = false;

	job->doubt = NULL;
	FOR_EACH(requirement, site->requirements) {
		if (!learn(requirement, job))
			note_doubt(job, last_error());
		if (requirement->kind < REQUIRE_ALL && !matches(requirement, job))
			continue;
		matched |= requirement->kind < REQUIRE_ALL;
		APPEND(candidates, *requirement);
	}
	FOR_EACH(requirement, candidates)
		if (requirement->kind != REQUIRE_OTHER || !matched)
			add_required(site, job, requirement, profiles, exempted);
	return !job->doubt || site->audit_mode == SET_ON || fail("%s", job->doubt);
}
