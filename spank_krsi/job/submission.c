/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/submission.h"

#include <errno.h>
#include <unistd.h>

#include "compile/paths.h"
#include "job/health.h"
#include "site/choice.h"
#include "trust/manifest.h"
#include "util/clock.h"
#include "util/files.h"

#define LOOK_UP_LIMIT (10LL * SECOND)

/* Slurm's database, or a job_submit plugin, may still give it one. */
static bool check_account(const struct node *node, const struct submission *submission, const struct profile *profile)
{
	return !submission->lacks_account || !profile_uses(profile, "account", true) || !node->conf.found ||
	       !has_suffix(slurm_conf_get(&node->conf, "AccountingStorageType", "none"), "none") ||
	       *slurm_conf_get(&node->conf, "JobSubmitPlugins", "") ||
	       fail("the profile uses ${account}, and this job has no account; give one with --account");
}

static bool check_directory(const struct submission *submission, const struct profile *profile)
{
	struct job_facts user = {.uid = getuid()};

	return !submission->workdir || !profile_uses(profile, "workdir", false) || !look_up_user(&user) || !user.home ||
	       check_workdir(follow_symlinks(submission->workdir), follow_symlinks(user.home));
}

static bool runs_slurmd(const struct node *node)
{
	return exists(format("%s/cred_state", slurm_conf_get(&node->conf, "SlurmdSpoolDir", "/var/spool/slurmd"))) ||
	       exists(slurm_conf_get(&node->conf, "SlurmdPidFile", "/var/run/slurmd.pid"));
}

/* A login node need not have the manifests. */
static bool check_manifests(const struct node *node, const struct profile *profile)
{
	const struct library *library = &node->site.library;
	const char *missing = missing_manifest(library, profile);

	return !missing || (!manifest_names(trust_directory(library->policy_dir)).count && !runs_slurmd(node)) ||
	       fail("%s is missing; ask your administrators to make it with krsi sign", missing);
}

static bool check_chosen(const struct node *node, const struct submission *submission, const struct chosen *chosen)
{
	const struct library *library = &node->site.library;
	struct profile profile;

	/* Where this host can't tell, the node will. */
	if (!chosen_load(library, chosen, getuid(), &profile))
		return last_error_code() == ERROR_UNREADABLE || profile.audit_mode == SET_ON ||
		       (profile.file && !profile.is_block && !exists(library->policy_dir));
	return profile.audit_mode == SET_ON ||
	       (check_account(node, submission, &profile) && check_directory(submission, &profile) &&
		check_manifests(node, &profile)) ||
	       fail_within("profile %s", chosen->name);
}

const char *submission_check(const struct node *node, bool is_configured, const struct submission *submission)
{
	const struct library *library = &node->site.library;
	selection profiles = {0};
	const char *choice;

	if (same(submission->choice, "none"))
		return submission->choice;
	limit_waits(deadline_in(LOOK_UP_LIMIT));
	if (!(choice = choice_embed_files(&node->site, submission->choice, getuid())))
		return NULL;
	if (!is_configured || library->problem ||
	    (exists(library->policy_dir) && access(library->policy_dir, R_OK | X_OK) < 0))
		return choice;
	if (!choice_expand(&node->site, choice, "", &profiles)) {
		set_error_code(
			ERROR_NO_SUCH_POLICY, "%s%s", last_error(),
			strpbrk(choice, ",:") ? "" : format("; choose from: %s", join(library_choices(library), ", ")));
		return NULL;
	}
	if (profiles.count > MAX_PROFILES)
		return fail_null("that is %zu profiles, and a job can have %d; include some in a profile of your own",
				 profiles.count, MAX_PROFILES);
	FOR_EACH(chosen, profiles)
		if (!check_chosen(node, submission, chosen))
			return NULL;
	return submission->is_roots ? fail_null("root's jobs can't be confined; submit as an ordinary user") : choice;
}
