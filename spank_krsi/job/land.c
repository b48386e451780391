#include "job/land.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "enforce/cgroup.h"
#include "enforce/probe.h"
#include "job/leave.h"
#include "records/collect.h"
#include "records/logger.h"
#include "util/clock.h"
#include "util/files.h"

#define LAST_LOCAL_ID STATE_DIR "/last-id.json"
#define MAX_WARNINGS 20

const char *job_directory(int64_t id, const char *node)
{
	return format(JOBS_DIR "/%" PRId64 "@%s", id, join(words(node, "/"), "_"));
}

/* A step may name a profile that it will have in full, or none if the job chose none. */
static json_t *step_choices(const struct landing *landing)
{
	json_t *holder = json_object();
	strings names = {0};
	bool chose = false;

	FOR_EACH(profile, landing->profiles) {
		if (!profile->softened)
			APPEND(names, profile->name);
		chose |= !profile->is_required;
	}
	if (!chose)
		APPEND(names, "none");
	set_strings(holder, "names", names);
	return json_object_get(holder, "names");
}

static void describe_job(const struct landing *landing, struct job *job)
{
	const struct job_facts *facts = &landing->facts;
	const struct site *site = &landing->node->site;
	strings nodes = {0};

	*job = (struct job){.kind = landing->kind,
			    .id = (int64_t)facts->id,
			    .restart = landing->restart,
			    .uid = facts->uid == (uid_t)-1 ? -1 : (int64_t)facts->uid};
	job->run = format("%016" PRIx64, random_id());
	job->cluster = lower_case(slurm_conf_get(&landing->node->conf, "ClusterName", ""));
	job->node = facts->node;
	job->user = facts->user;
	job->account = facts->account;
	job->partition = facts->partition;
	job->started = job->last_seen = wall_time();
	job->nodes = facts->node_list && hostlist_expand(facts->node_list, &nodes) ? (int64_t)nodes.count : 1;
	job->choice = landing->choice;
	job->step_choices = step_choices(landing);
	job->log_dir = site->log_dir;
	job->accounting = landing->kind == JOB_SLURM ? site->accounting : NULL;
	job->keep_loaded = site->keep_loaded == SET_ON;
}

static bool take_local_id(struct job_facts *facts)
{
	CLOSED int lock = node_lock();
	json_int_t id = get_number(read_state(LAST_LOCAL_ID), "id");

	id = id > FIRST_LOCAL_ID ? id + 1 : FIRST_LOCAL_ID + 1;
	facts->id = (uint64_t)id;
	return lock >= 0 && make_trusted_directory(STATE_DIR, 0755) &&
	       write_state(LAST_LOCAL_ID, json_pack("{sI}", "id", id), 0644);
}

/*
 * Only the programs that every policy needs speak of the node: a user's choice must not drain it. Nor does
 * a hook that we can't use, or one kernel update would drain the cluster.
 */
static bool load_and_prove(const struct job *job, struct build *build, uint32_t needs, bool *node_is_faulty)
{
	enum load_result (*load)(struct build *, uint32_t) = job->kind == JOB_SELFTEST ? build_extend : build_load;
	enum load_result result, core;
	const char *problem;

	*node_is_faulty = !check_cgroup_v2() || !check_lsm_active();
	if (*node_is_faulty)
		return false;
	result = load(build, needs);
	problem = format("%s", last_error());
	core = result == LOADED ? LOADED : load(build, 0);
	*node_is_faulty = core == LOAD_FAILED || (core == LOADED && !prove_enforcement(build));
	return !*node_is_faulty && (result == LOADED || fail("%s", problem));
}

static bool share_manifests(const struct build *build, struct plan *plan)
{
	struct krsi_policy *policy = &plan->table.policy;

	if (!(policy->needs & KRSI_NEEDS_DIGESTS))
		return true;
	if (!prove_hashing(build))
		return false;
	FOR_EACH(manifest, plan->manifests) {
		struct krsi_manifest description = {.count = manifest->count};
		int slot;

		memcpy(&description.identity, &manifest->identity, sizeof(description.identity));
		if ((slot = manifest_share(build, &description, manifest->digests)) < 0)
			return false;
		policy->manifests[policy->manifest_count++] = (__u8)slot;
	}
	return true;
}

/* The record names the binding before the binding exists, so whatever is left half-made can be found. */
static bool reserve_binding(struct job *job)
{
	job->build = this_build;
	job->binding = (int64_t)random_id();
	return job_save(job);
}

static bool put_in_force(const struct landing *landing, struct job *job, struct plan *plan, bool *node_is_faulty)
{
	struct krsi_binding_head head = {.uid = landing->facts.uid, .needs = plan->table.policy.needs};
	OPEN_BUILD struct build build = {0};
	uint32_t slot;

	head.by_user = job->kind == JOB_USER || job->kind == JOB_EVERYONE;
	head.barred = job->reason != NULL;
	head.protects = landing->node->site.protect == SET_ON;
	head.needs |= head.protects ? KRSI_NEEDS_PROTECTION : 0;
	if (!reserve_binding(job) || !job_save_rules(job, plan_rules(plan)) ||
	    !load_and_prove(job, &build, head.needs, node_is_faulty))
		return false;
	head.id = (uint64_t)job->binding;
	if (!share_manifests(&build, plan) || !(slot = binding_create(&build, &head, &plan->table)))
		return false;
	build.node->keeps_digests |= (head.needs & KRSI_NEEDS_DIGESTS) && job->kind != JOB_SELFTEST;
	if (head.protects)
		logger_protect(&build, logger_pid());
	return !landing->bind || landing->bind(job, &build, slot, landing->context);
}

bool job_bar(struct job *job)
{
	OPEN_BUILD struct build build = {0};
	bool node_is_faulty;

	if (job->binding && build_open(&build, job->build) && binding_find(&build, (uint64_t)job->binding))
		return true;
	return reserve_binding(job) && load_and_prove(job, &build, 0, &node_is_faulty) &&
	       binding_create(&build, &(struct krsi_binding_head){.id = (uint64_t)job->binding, .barred = 1}, NULL);
}

static bool write_first_records(const struct job *job, strings gaps)
{
	OPEN_JOURNAL struct journal journal;

	if (!journal_open(&journal, job))
		return false;
	if (job->kind == JOB_SELFTEST)
		return true;
	if (job->phase == JOB_REFUSED)
		set_text(journal_add_overview(&journal, "refused"), "reason", job->reason);
	if (job->phase == JOB_CONFINED)
		json_object_set(journal_add_overview(&journal, "start"), "warnings", job->warnings);
	FOR_EACH(gap, gaps)
		set_text(journal_add_overview(&journal, "gap"), "reason", *gap);
	return journal_save(&journal);
}

static void set_warnings(struct job *job, const struct landing *landing, const struct plan *plan)
{
	json_t *holder = json_object();
	strings warnings = {0};

	if (landing->node->complaint)
		APPEND(warnings, landing->node->complaint);
	FOR_EACH(warning, plan->policy.warnings)
		if (warnings.count < MAX_WARNINGS)
			APPEND(warnings, *warning);
	FOR_EACH(gap, plan->gaps)
		APPEND(warnings, format("not audited: %s", *gap));
	set_strings(holder, "warnings", warnings);
	job->warnings = json_object_get(holder, "warnings");
}

enum outcome { LANDED, KERNEL_REFUSED, NODE_FAULT };

/* After KERNEL_REFUSED, the job has no records yet, and may land again with a smaller plan. */
static enum outcome land_under_lock(const struct landing *landing, struct job *job, struct plan *plan, jobs *ended,
				    bool *node_is_faulty)
{
	CLOSED int lock = node_lock();

	if (lock < 0)
		return NODE_FAULT;
	job->directory = job_directory(job->id, job->node);
	jobs_sweep(job->directory, ended);
	if (mkdir(job->directory, 0700) < 0) {
		set_error("can't make %s: %m", job->directory);
		return NODE_FAULT;
	}
	if (plan->policy.profiles.count && !put_in_force(landing, job, plan, node_is_faulty)) {
		const char *problem = format("%s", last_error());

		job_unbind(job);
		remove_directory(job->directory);
		set_error("%s", problem);
		return KERNEL_REFUSED;
	}
	job->phase = job->reason ? JOB_REFUSED : job->binding ? JOB_CONFINED : JOB_UNCONFINED;
	set_warnings(job, landing, plan);
	if (ended->count || !job->binding)
		builds_trim(job->keep_loaded);
	return write_first_records(job, plan->gaps) && job_save(job) ? LANDED : NODE_FAULT;
}

/* slurmstepd opens a refused job's output files too, so the site's profiles must still judge them. */
static void plan_refusal(struct landing *landing, struct plan *plan)
{
	selection required = {0};

	FOR_EACH(profile, landing->profiles)
		if (profile->is_required && !profile->softened && required.count < MAX_PROFILES)
			APPEND(required, *profile);
	if (!plan_make(plan, landing->node, &landing->facts, required, NULL))
		*plan = (struct plan){0};
}

static void make_plan(struct landing *landing, struct job *job, struct plan *plan, const char *why_no_audits)
{
	*plan = (struct plan){.profiles = json_array()};
	if (!job->reason && !plan_make(plan, landing->node, &landing->facts, landing->profiles, why_no_audits))
		job->reason = format("%s", last_error());
	job->profiles = plan->profiles;
	if (job->reason)
		plan_refusal(landing, plan);
}

bool job_land(struct landing *landing, struct job *job)
{
	bool node_is_faulty = false;
	const char *problem = NULL;
	enum outcome outcome;
	struct plan plan;
	jobs ended = {0};

	if (landing->kind != JOB_SLURM && !take_local_id(&landing->facts))
		return false;
	describe_job(landing, job);
	job->reason = landing->refusal;
	make_plan(landing, job, &plan, NULL);
	while ((outcome = land_under_lock(landing, job, &plan, &ended, &node_is_faulty)) == KERNEL_REFUSED) {
		bool audits_may_go = !problem && !job->reason && landing->kind == JOB_SLURM && plan.audits;

		problem = format("%s", last_error());
		if (audits_may_go) {
			make_plan(landing, job, &plan, problem);
		} else if (job->reason || node_is_faulty) {
			job->reason = job->reason ? job->reason : problem;
			plan = (struct plan){0};
		} else {
			job->reason = problem;
			plan_refusal(landing, &plan);
		}
	}
	problem = outcome == NODE_FAULT ? format("%s", last_error()) : node_is_faulty && job->reason ? problem : NULL;
	if (job->directory)
		APPEND(ended, *job);
	jobs_deliver(ended);
	return !problem || fail("%s", problem);
}

bool job_land_planned(const struct landing *landing, struct job *job, struct plan *plan)
{
	bool node_is_faulty, landed;
	const char *problem;
	jobs ended = {0};

	describe_job(landing, job);
	job->keep_loaded = true;
	job->profiles = plan->profiles;
	landed = land_under_lock(landing, job, plan, &ended, &node_is_faulty) == LANDED;
	problem = format("%s", last_error());
	jobs_deliver(ended);
	return landed || fail("%s", problem);
}
