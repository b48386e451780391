/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/policy.h"

#include <inttypes.h>

#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "enforce/generation.h"
#include "enforce/load.h"
#include "enforce/locks.h"
#include "enforce/manifests.h"
#include "enforce/probe.h"
#include "job/plan_file.h"
#include "records/collect.h"
#include "records/kept.h"
#include "records/totals.h"
#include "util/files.h"

/*
 * Only the programs that every policy needs speak of the node: a user's choice must not drain it. Nor does
 * a hook that we can't use, or one kernel update would drain the cluster.
 */
bool policy_load_hooks(struct pinned *pinned, const struct job *job, krsi_needs needs)
{
	bool (*load)(struct pinned *, krsi_needs) = job->kind == JOB_SELFTEST ? hooks_extend : hooks_load;
	struct error error;

	if (!check_cgroup_v2() || !check_lsm_active())
		return fail_as(ERROR_NODE_FAULT, "%s", last_error());
	if (load(pinned, needs))
		return true;
	error = save_error();
	if (error.code != ERROR_TIMED_OUT && !load(pinned, 0) && last_error_code() == ERROR_OTHER)
		return fail_as(ERROR_NODE_FAULT, "%s", last_error());
	return fail_again(error);
}

static bool share_manifests(const struct pinned *pinned, struct plan *plan)
{
	struct krsi_policy *policy = &plan->table.policy;

	policy->manifest_count = 0;
	if (!(policy->filter.needs & KRSI_NEEDS_DIGESTS))
		return true;
	if (same(pinned->build_id, this_build_id) && !prove_hashing(pinned))
		return false;
	FOR_EACH(manifest, plan->manifests) {
		int slot = manifest_share(pinned, manifest);

		if (slot < 0)
			return false;
		policy->manifests[policy->manifest_count++] = (__u8)slot;
	}
	return true;
}

/* Moves the previous generation's counts from the kernel to the job's directory. This can be repeated. */
static bool retire_previous(const struct job *job, const struct pinned *pinned, uint32_t slot)
{
	uint32_t number = evidence_generation(pinned, slot) - 1;
	struct generation previous;

	if (!generation_has_previous(pinned, slot))
		return true;
	if (!generation_settle(pinned, slot) || !read_generation(job, pinned, slot, number, &previous))
		return false;
	previous.is_final = true;
	if (!rules_save(job, number, &previous))
		return false;
	plan_file_remove(job, number);
	generation_drop(pinned, slot);
	manifests_trim(pinned);
	return true;
}

bool policy_put_in_force(const struct job *job, const struct pinned *pinned, uint32_t slot, struct plan *plan)
{
	krsi_needs *needs = &plan->table.policy.filter.needs;
	uint32_t number = evidence_generation(pinned, slot) + 1;

	*needs |= pinned_head(pinned, slot)->protects ? KRSI_NEEDS_PROTECTION : 0;
	/* Whoever put the present one in force may have been killed. */
	if (!retire_previous(job, pinned, slot) ||
	    !rules_save(job, number, &(struct generation){plan_rules(plan), plan->change, false}) ||
	    !plan_file_save(job, number, plan->prepared) || !share_manifests(pinned, plan) ||
	    !generation_begin(pinned, slot, &plan->table))
		return false;
	FOR_EACH(prepared, plan->prepared)
		if (job_is_recorded(job))
			kept_add(job, &prepared->chosen);
	pinned->node->keeps_digests |= (*needs & KRSI_NEEDS_DIGESTS) && job->kind != JOB_SELFTEST;
	/* If this fails, the counts stay in the kernel, where they are still read. */
	retire_previous(job, pinned, slot);
	return true;
}

/* The record names the binding before the binding exists, so whatever is left half-made can be found. */
uint32_t policy_create_binding(struct job *job, const struct pinned *pinned, struct krsi_binding_head head)
{
	if (!prove_enforcement(pinned))
		return fail_as(ERROR_NODE_FAULT, "%s", last_error());
	job->build_id = this_build_id;
	job->binding = job->details = (int64_t)(head.id = random_id());
	return job_save(job) ? binding_create(pinned, &head) : 0;
}

bool policy_read(const struct job *job, prepared_profiles *prepared)
{
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding),
		 number = slot ? evidence_generation(&pinned, slot) : 0;

	*prepared = (prepared_profiles){0};
	if (!slot)
		return job->phase == JOB_UNCONFINED && last_error_code() == ERROR_NOT_LOADED;
	return !number || plan_file_load(job, number, prepared);
}

static bool write_start(const struct job *job)
{
	OPEN_JOURNAL struct journal journal;

	/* Nobody else writes to it while the job has no policy. */
	if (!journal_open(&journal, job, 0))
		return false;
	if (!journal_last(&journal, "start"))
		journal_add_overview(&journal, "start");
	return journal_save(&journal);
}

/* Without an extern step, a job has no cgroup between its steps, and the next will bind its own. */
static bool adopt_tasks(const struct job *job, const struct pinned *pinned, uint32_t slot)
{
	return !job->cgroup || !cgroup_id(job->cgroup) ||
	       (binding_add_cgroup(pinned, slot, cgroup_id(job->cgroup)) && binding_adopt_tasks(pinned, slot));
}

static void describe_policy(struct job *job, const struct plan *plan, const char *scratch)
{
	job->phase = JOB_CONFINED;
	job->profiles = plan->profiles;
	job->is_quarantined = plan->table.policy.filter.needs & KRSI_NEEDS_QUARANTINE;
	if (job->kind != JOB_SLURM)
		return;
	job->is_unvetted &= !same(get_text(plan->change, "change"), "refresh");
	job->edits = plan_edits(plan, scratch);
	job->scratch = plan_uses_scratch(plan) ? scratch : job->scratch;
	FOR_EACH(profile, plan->profiles)
		if (!profile->forced_audit)
			add_once(&job->step_choices, profile->name);
}

/* Whoever is killed part of the way leaves what the next call finishes. */
static bool replace_under_lock(struct job *job, const struct pinned *pinned, struct plan *plan, const char *scratch)
{
	CLOSED int lock = node_lock();
	uint32_t slot;
	struct job now;

	if (lock < 0)
		return false;
	if (!job_load(&now, job->directory) || !same(now.run, job->run) || now.phase == JOB_ENDED)
		return fail_as(ERROR_NO_SUCH_JOB, "it has ended");
	*job = now;
	slot = binding_find(pinned, (uint64_t)job->binding);
	job->is_adopted |= job->phase == JOB_UNCONFINED;
	if (!slot && job->phase != JOB_UNCONFINED)
		return fail("its policy is no longer in the kernel");
	if (!slot &&
	    !(slot = policy_create_binding(job, pinned, (struct krsi_binding_head){.uid = (uint32_t)job->uid})))
		return false;
	totals_reserve();
	if (plan->change && !policy_put_in_force(job, pinned, slot, plan))
		return false;
	if (!plan->change)
		retire_previous(job, pinned, slot);
	if (job->phase == JOB_UNCONFINED && !write_start(job))
		return false;
	describe_policy(job, plan, scratch);
	return job_save(job) &&
	       (!job->is_adopted || !same(pinned->build_id, this_build_id) || adopt_tasks(job, pinned, slot));
}

bool policy_replace(struct job *job, struct plan *plan, const char *scratch)
{
	krsi_needs *needs = &plan->table.policy.filter.needs;
	bool adopts = job->is_adopted || job->phase == JOB_UNCONFINED;
	CLOSED int hold = hooks_hold();
	PINNED struct pinned pinned = {0};

	/* A fork that was under way as its parent was marked may end any time later. */
	*needs |= job->phase == JOB_UNCONFINED ? KRSI_NEEDS_ADOPTION : 0;
	if (hold < 0)
		return false;
	if (job->phase == JOB_UNCONFINED || same(job->build_id, this_build_id))
		return policy_load_hooks(&pinned, job, *needs | (adopts ? KRSI_NEEDS_ADOPTION : 0)) &&
		       replace_under_lock(job, &pinned, plan, scratch);
	return pinned_open(&pinned, job->build_id) &&
	       (!(*needs & ~pinned_attachment(&pinned).needs) ||
		fail("another release confined it, and this one can't attach that one's programs")) &&
	       replace_under_lock(job, &pinned, plan, scratch);
}
