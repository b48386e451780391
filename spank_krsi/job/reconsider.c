/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/reconsider.h"

#include "enforce/cgroup.h"
#include "job/land.h"

static bool has_news(const struct step *step, const struct job *job)
{
	FOR_EACH(gid, step->gids)
		if (job->awaits_user || (job->goes_by_groups && !contains(job->groups, *gid)))
			return true;
	return false;
}

/* Returns true if the job should have what it has. */
static bool select_again(const struct step *step, const struct job *job, struct node *node, struct landing *landing)
{
	*landing = (struct landing){
		.node = node, .choice = job->choice, .typed_choice = job->typed_choice, .restart = job->restart};
	landing->facts = job_facts_of(job);
	landing->facts.slurm_gids = step->gids;
	limit_waits(deadline_in(LOOK_UP_TIME));
	if (!node_configure(node, step->arguments)) {
		landing->refusal = save_error().message;
		return false;
	}
	node_check_library(node);
	/* nss_slurm answers only within the step's cgroup. */
	look_up_user(&landing->facts);
	landing_select(landing);
	return !job->awaits_user && !landing->refusal && !landing->facts.look_up_error &&
	       same(selection_names(landing->profiles), selection_names(job->profiles));
}

static bool land_again(struct landing *landing)
{
	OUTSIDE_ANY_JOB;
	struct job job;

	return job_land(landing, &job);
}

bool job_reconsider(const struct step *step, const struct job *job)
{
	struct landing landing;
	struct node node;
	bool stands = !has_news(step, job) || select_again(step, job, &node, &landing) || land_again(&landing);

	limit_waits(0);
	return stands;
}

bool check_policy_stands(const struct step *step, const struct job *job)
{
	struct landing landing;
	struct node node;
	bool stands = !has_news(step, job) || select_again(step, job, &node, &landing) ||
		      (!landing.refusal && !selection_enforces(selection_read_modes(&node.site, landing.profiles)));

	limit_waits(0);
	return stands ||
	       fail("%s", landing.refusal ?: "the prolog didn't know all of its user's groups; submit it again");
}

bool groups_may_require_policy(const struct step *step)
{
	struct job_facts facts = {.uid = step->uid, .slurm_gids = step->gids};
	selection profiles, exempted;
	struct site by_groups;
	struct node node;
	bool may_require;

	if (!node_configure(&node, step->arguments))
		return true;
	by_groups = (struct site){.library = node.site.library, .audit_mode = node.site.audit_mode};
	FOR_EACH(requirement, node.site.requirements)
		if (requirement->kind == REQUIRE_GROUP)
			APPEND(by_groups.requirements, *requirement);
	limit_waits(deadline_in(LOOK_UP_TIME));
	may_require = !site_select(&by_groups, &facts, NULL, &profiles, &exempted) ||
		      selection_enforces(selection_read_modes(&by_groups, profiles));
	limit_waits(0);
	return may_require;
}
