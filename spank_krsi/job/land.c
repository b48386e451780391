/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/land.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "enforce/binding.h"
#include "enforce/load.h"
#include "enforce/locks.h"
#include "enforce/unload.h"
#include "job/deliver.h"
#include "job/policy.h"
#include "job/sweep.h"
#include "records/collect.h"
#include "records/logger.h"
#include "records/syslog.h"
#include "records/totals.h"
#include "site/hostlist.h"
#include "util/clock.h"
#include "util/files.h"

#define LAST_LOCAL_ID STATE_DIR "/last-id.json"
#define MAX_WARNINGS 20

const char *job_directory(int64_t id, const char *node)
{
	return format(JOBS_DIR "/%" PRId64 "@%s", id, join(words(node, "/"), "_"));
}

void landing_select(struct landing *landing)
{
	const struct site *site = &landing->node->site;
	struct job_facts *facts = &landing->facts;

	if (facts->uid == (uid_t)-1)
		landing->refusal = "Slurm didn't tell the prolog whose job this is";
	else if (!site_select(site, facts, landing->choice, &landing->profiles, &landing->exempted))
		landing->refusal = save_error().message;
}

/* A step may name a profile that it will have in full, or none if the job chose none. */
static strings step_choices(const struct landing *landing)
{
	strings names = {0};
	bool chose = false;

	FOR_EACH(profile, landing->profiles) {
		if (!profile->forced_audit)
			APPEND(names, profile->name);
		chose |= !profile->is_required;
	}
	if (!chose)
		APPEND(names, "none");
	if (landing->typed_choice)
		APPEND(names, landing->typed_choice);
	return names;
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
	job->qos = facts->qos;
	job->reservation = facts->reservation;
	job->exempted = landing->exempted;
	job->started = job->last_seen = wall_time();
	job->nodes = facts->node_list && hostlist_expand(facts->node_list, &nodes) ? (int64_t)nodes.count : 1;
	job->choice = landing->choice;
	job->node_list = facts->node_list;
	job->het_id = facts->het_id;
	job->may_be_salloc = facts->may_be_salloc;
	job->slurm_gids = facts->slurm_gids;
	job->is_unvetted = landing->is_unvetted;
	job->step_choices = step_choices(landing);
	job->log_dir = site->log_dir;
	job->accounting = landing->kind == JOB_SLURM ? site->accounting : NULL;
	job->has_alert_command = site->alert_command;
	job->keep_loaded = site->keep_loaded == SET_ON;
}

/* Only once the look-ups are done. */
static void describe_doubts(const struct landing *landing, struct job *job)
{
	const struct job_facts *facts = &landing->facts;
	const struct slurm_conf *conf = &landing->node->conf;

	job_note_variables(job, facts);
	if (landing->kind != JOB_SLURM || facts->slurm_gids.count || !facts->uid)
		return;
	job->awaits_user = facts->look_up_error && (slurm_conf_has(conf, "PrologFlags", "Contain") ||
						    slurm_conf_has(conf, "PrologFlags", "X11"));
	job->goes_by_groups = facts->looked_up && site_goes_by(&landing->node->site, REQUIRE_GROUP);
	if (job->awaits_user || job->goes_by_groups) {
		job->groups = facts->groups;
		job->typed_choice = landing->typed_choice;
	}
}

static bool take_local_id(struct job_facts *facts)
{
	CLOSED int lock = node_lock();
	json_int_t id;

	if (lock < 0)
		return false;
	id = get_number(read_state(LAST_LOCAL_ID), "id");
	id = id > FIRST_LOCAL_ID ? id + 1 : FIRST_LOCAL_ID + 1;
	facts->id = (uint64_t)id;
	return make_trusted_directory(STATE_DIR, 0755) && write_state(LAST_LOCAL_ID, json_pack("{sI}", "id", id), 0644);
}

static bool bind_job(const struct landing *landing, struct job *job, struct pinned *pinned, struct plan *plan)
{
	struct krsi_binding_head head = {.uid = landing->facts.uid,
					 .is_refused = job->reason != NULL,
					 .by_user = job->kind == JOB_USER || job->kind == JOB_EVERYONE,
					 .protects = landing->node->site.protect == SET_ON};
	bool is_ready = hooks_confirm(pinned, plan->table.policy.filter.needs) && check_marks_have_room(pinned) &&
			(head.is_refused || check_share_of_tasks(pinned, 0));
	uint32_t slot = is_ready ? policy_create_binding(job, pinned, head) : 0;

	if (!slot || !policy_put_in_force(job, pinned, slot, plan))
		return false;
	totals_reserve();
	if (head.protects)
		logger_protect(pinned, logger_pid());
	return !landing->bind || landing->bind(job, pinned, slot, landing->context);
}

static bool has_binding(const struct job *job)
{
	PINNED struct pinned pinned;

	return binding_open(&pinned, job->build_id, (uint64_t)job->binding);
}

static bool bind_refused_under_lock(struct job *job, const struct pinned *pinned)
{
	CLOSED int lock = node_lock();

	return lock >= 0 && job_load(job, job->directory) &&
	       (has_binding(job) || policy_create_binding(job, pinned, (struct krsi_binding_head){.is_refused = true}));
}

bool job_bind_refused(struct job *job)
{
	CLOSED int hold = hooks_hold();
	PINNED struct pinned pinned = {0};

	return hold >= 0 &&
	       (has_binding(job) || (policy_load_hooks(&pinned, job, 0) && bind_refused_under_lock(job, &pinned)));
}

static bool write_first_records(const struct job *job, strings gaps)
{
	OPEN_JOURNAL struct journal journal;

	/* Nobody else writes to it before the job's phase is saved. */
	if (!journal_open(&journal, job, 0))
		return false;
	/* The extern step will decide again, and only then is it refused. */
	if (!job_is_recorded(job) || (job->phase == JOB_REFUSED && job->awaits_user))
		return true;
	if (job->phase == JOB_REFUSED)
		set_text(journal_add_overview(&journal, "refused"), "reason", job->reason);
	if (job->phase == JOB_CONFINED || (job->phase == JOB_UNCONFINED && job->exempted.count))
		set_strings(journal_add_overview(&journal, "start"), "warnings", job->warnings);
	FOR_EACH(gap, gaps)
		set_text(journal_add_overview(&journal, "gap"), "reason", *gap);
	return journal_save(&journal);
}

static strings warnings_of(const struct landing *landing, const struct plan *plan)
{
	strings warnings = {0};

	if (landing->node->complaint)
		APPEND(warnings, landing->node->complaint);
	FOR_EACH(fallback, plan->fallbacks)
		APPEND(warnings, *fallback);
	FOR_EACH(mistake, landing->node->site.mistakes)
		if (landing->facts.uid)
			APPEND(warnings, *mistake);
	FOR_EACH(warning, plan->policy.warnings)
		if (warnings.count < MAX_WARNINGS)
			APPEND(warnings, *warning);
	FOR_EACH(gap, plan->gaps)
		APPEND(warnings, format("not audited: %s", *gap));
	return warnings;
}

/* After KERNEL_REFUSED the job has no record yet, and may land again with a smaller plan. */
enum outcome { LANDED, KERNEL_REFUSED, NO_RECORD };

static enum outcome undo(struct job *job, enum outcome outcome)
{
	struct error error = save_error();

	job_unbind(job);
	remove_directory(job->directory);
	job->directory = NULL;
	job->phase = JOB_PREPARING;
	(void)fail_again(error);
	return outcome;
}

static void end_earlier_run(struct job *job, struct sweep *sweep)
{
	size_t before = sweep->ended.count;
	const struct job *earlier;

	sweep_named(sweep);
	earlier = sweep->ended.count > before ? &sweep->ended.items[before] : NULL;
	if (earlier && !earlier->cgroup_id && earlier->restart == job->restart && earlier->uid == job->uid)
		job->replaces = earlier->run;
}

static void count_fallbacks(const struct landing *landing, const struct plan *plan)
{
	struct totals totals;

	if (landing->kind != JOB_SLURM || (!landing->node->complaint && !plan->fallbacks.count))
		return;
	totals = totals_read();
	totals.line_fallbacks += landing->node->complaint != NULL;
	totals.profile_fallbacks += plan->fallbacks.count > 0;
	totals_save(&totals);
}

static enum outcome land_under_lock(const struct landing *landing, struct job *job, struct pinned *pinned,
				    struct plan *plan, struct sweep *sweep)
{
	CLOSED int lock = node_lock();

	if (lock < 0 || !make_trusted_directory(JOBS_DIR, 0700))
		return NO_RECORD;
	end_earlier_run(job, sweep);
	if (mkdir(sweep->directory, 0700) < 0) {
		(void)fail_to_write("can't make %s: %m", sweep->directory);
		return NO_RECORD;
	}
	job->directory = sweep->directory;
	if (plan->policy.profiles.count && !bind_job(landing, job, pinned, plan))
		return undo(job, KERNEL_REFUSED);
	job->phase = job->reason ? JOB_REFUSED : job->binding ? JOB_CONFINED : JOB_UNCONFINED;
	job->warnings = warnings_of(landing, plan);
	count_fallbacks(landing, plan);
	if (job->phase == JOB_CONFINED && (job->kind == JOB_SLURM || job->kind == JOB_COMMAND)) {
		job->edits = plan_edits(plan, landing->facts.scratch);
		job->scratch = plan_uses_scratch(plan) ? landing->facts.scratch : NULL;
	}
	return write_first_records(job, plan->gaps) && job_save(job) ? LANDED : undo(job, NO_RECORD);
}

static enum outcome load_and_land(const struct landing *landing, struct job *job, struct plan *plan,
				  struct sweep *sweep)
{
	krsi_needs needs = plan->table.policy.filter.needs;
	CLOSED int hold = plan->policy.profiles.count ? hooks_hold() : -1;
	PINNED struct pinned pinned = {0};

	needs |= landing->node->site.protect == SET_ON ? KRSI_NEEDS_PROTECTION : 0;
	if (plan->policy.profiles.count && (hold < 0 || !policy_load_hooks(&pinned, job, needs)))
		return KERNEL_REFUSED;
	return land_under_lock(landing, job, &pinned, plan, sweep);
}

static enum outcome land(const struct landing *landing, struct job *job, struct plan *plan, struct sweep *sweep)
{
	enum outcome outcome = load_and_land(landing, job, plan, sweep);

	if (outcome == KERNEL_REFUSED && last_error_code() == ERROR_NO_SLOT && !sweep->has_sought_room) {
		sweep->has_sought_room = true;
		sweep_others(sweep, SWEEP_UNTIL_ROOM);
		return load_and_land(landing, job, plan, sweep);
	}
	/* See hooks_confirm(). */
	return outcome == KERNEL_REFUSED && last_error_code() == ERROR_NOT_LOADED
		       ? load_and_land(landing, job, plan, sweep)
		       : outcome;
}

/* Of a job that is refused before its profiles are read, only the site's are. */
static selection required_of(selection profiles)
{
	selection required = {0};

	FOR_EACH(profile, profiles)
		if (profile->is_required && !profile->forced_audit && required.count < MAX_PROFILES)
			APPEND(required, *profile);
	return required;
}

static void plan_job(struct landing *landing, struct job *job, struct plan *plan)
{
	bool is_made = plan_make(plan, landing->node, &landing->facts,
				 landing->refusal ? required_of(landing->profiles) : landing->profiles);

	job->reason = landing->refusal ?: is_made ? NULL : save_error().message;
	job->profiles = landing->refusal ? (selection){0} : plan->profiles;
	FOR_EACH(fallback, plan->fallbacks)
		alert("job %" PRId64 ": %s", job->id, *fallback);
	if (job->reason)
		plan_keep_required(plan);
	plan_keep_copies(plan, landing->node);
}

/* The kernel has refused the plan. Tries each smaller one in turn, and gives the reason that the last was refused. */
static enum outcome land_less(const struct landing *landing, struct job *job, struct plan *plan, struct sweep *sweep,
			      struct error *refusal)
{
	enum outcome outcome;

	*refusal = save_error();
	if (!job->reason && job->kind == JOB_SLURM && plan_drop_audits(plan, refusal->message)) {
		if ((outcome = land(landing, job, plan, sweep)) != KERNEL_REFUSED)
			return outcome;
		*refusal = save_error();
	}
	if (!job->reason && refusal->code != ERROR_NODE_FAULT) {
		job->reason = refusal->message;
		plan_keep_required(plan);
		if ((outcome = land(landing, job, plan, sweep)) != KERNEL_REFUSED)
			return outcome;
		*refusal = save_error();
	}
	job->reason = job->reason ?: refusal->message;
	plan_keep_nothing(plan);
	return land(landing, job, plan, sweep);
}

bool job_land(struct landing *landing, struct job *job)
{
	struct error error = {0};
	enum outcome outcome;
	struct sweep sweep = {0};
	struct plan plan;

	if (landing->kind != JOB_SLURM && !take_local_id(&landing->facts))
		return false;
	describe_job(landing, job);
	plan_job(landing, job, &plan);
	describe_doubts(landing, job);
	limit_waits(landing->deadline);
	sweep.directory = job_directory(job->id, job->node);
	if ((outcome = land(landing, job, &plan, &sweep)) == KERNEL_REFUSED)
		outcome = land_less(landing, job, &plan, &sweep, &error);
	if (outcome == NO_RECORD) {
		error = save_error();
		if (job->kind == JOB_SLURM)
			job_leave_note(sweep.directory, job->uid,
				       job_needs_policy(job) ? NOTE_REFUSED : NOTE_UNCONFINED);
	}
	if (error.code != ERROR_TIMED_OUT)
		sweep_others(&sweep, SWEEP_SOME);

	if (sweep.ended.count || !job->binding)
		hooks_unload_later(job->keep_loaded);
	if (job->directory)
		APPEND(sweep.ended, *job);
	jobs_deliver(sweep.ended, IN_PASSING);
	/* A job that was only to be audited runs even on a faulty node. */
	return (outcome == LANDED && !(job->reason && error.code == ERROR_NODE_FAULT)) || fail_again(error);
}

bool job_land_planned(const struct landing *landing, struct job *job, struct plan *plan)
{
	struct sweep sweep = {0};
	struct error error;
	bool has_landed;

	describe_job(landing, job);
	job->keep_loaded |= job->kind == JOB_SELFTEST;
	job->profiles = plan->profiles;
	sweep.directory = job_directory(job->id, job->node);
	has_landed = land(landing, job, plan, &sweep) == LANDED;
	error = save_error();
	jobs_deliver(sweep.ended, IN_PASSING);
	return has_landed || fail_again(error);
}
