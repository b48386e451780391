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
#include "records/reading.h"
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
	if (!prove_hashing(pinned))
		return false;
	FOR_EACH(manifest, plan->manifests) {
		struct krsi_manifest description = {.count = manifest->count};
		int slot;

		memcpy(&description.identity, &manifest->identity, sizeof(description.identity));
		if ((slot = manifest_share(pinned, &description, manifest->digests)) < 0)
			return false;
		policy->manifests[policy->manifest_count++] = (__u8)slot;
	}
	return true;
}

/* Moves the previous generation's counts from the kernel to the job's directory. This can be repeated. */
static bool retire_previous(const struct job *job, const struct pinned *pinned, uint32_t slot)
{
	uint32_t generation = evidence_generation(pinned, slot);
	counted_rules rules;

	if (!generation_has_previous(pinned, slot))
		return true;
	if (!generation_settle(pinned, slot) || !read_generation(job, pinned, slot, generation - 1, &rules) ||
	    !rules_save(job, generation - 1, rules, true))
		return false;
	generation_drop(pinned, slot);
	manifests_trim(pinned);
	return true;
}

bool policy_put_in_force(const struct job *job, const struct pinned *pinned, uint32_t slot, struct plan *plan)
{
	krsi_needs *needs = &plan->table.policy.filter.needs;

	*needs |= pinned_head(pinned, slot)->protects ? KRSI_NEEDS_PROTECTION : 0;
	/* Whoever put the present one in force may have been killed. */
	if (!retire_previous(job, pinned, slot) ||
	    !rules_save(job, evidence_generation(pinned, slot) + 1, plan_rules(plan), false) ||
	    !share_manifests(pinned, plan) || !generation_begin(pinned, slot, &plan->table))
		return false;
	pinned->node->keeps_digests |= (*needs & KRSI_NEEDS_DIGESTS) && job->kind != JOB_SELFTEST;
	/* If this fails, the counts stay in the kernel, where they are still read. */
	retire_previous(job, pinned, slot);
	return true;
}

static bool replace_under_lock(struct job *job, const struct pinned *pinned, struct plan *plan)
{
	CLOSED int lock = node_lock();
	struct job now;
	uint32_t slot;

	if (lock < 0)
		return false;
	if (!job_load(&now, job->directory) || !same(now.run, job->run) || now.phase != JOB_CONFINED ||
	    !(slot = binding_find(pinned, (uint64_t)now.binding)))
		return fail("job %" PRId64 " is not confined on this node", job->id);
	if (!policy_put_in_force(&now, pinned, slot, plan))
		return false;
	*job = now;
	job->profiles = plan->profiles;
	return job_save(job);
}

bool policy_replace(struct job *job, struct plan *plan)
{
	CLOSED int hold = hooks_hold();
	PINNED struct pinned pinned = {0};

	if (!same(job->build_id, this_build_id))
		return fail("job %" PRId64 " was not confined by this release, so its policy can't be replaced",
			    job->id);
	if (!plan->policy.profiles.count)
		return fail("a job can't be left without a policy");
	return hold >= 0 && policy_load_hooks(&pinned, job, plan->table.policy.filter.needs) &&
	       replace_under_lock(job, &pinned, plan);
}
