/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/obey.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

#include "accounting/message.h"
#include "enforce/cgroup.h"
#include "enforce/locks.h"
#include "enforce/unload.h"
#include "job/deliver.h"
#include "job/land.h"
#include "job/plan_file.h"
#include "job/policy.h"
#include "job/quarantine.h"
#include "job/refresh.h"
#include "job/running.h"
#include "plugin/edits.h"
#include "records/collect.h"
#include "records/syslog.h"
#include "site/users.h"
#include "util/files.h"

#define ORDER_LOCK_TIMEOUT (300LL * SECOND)

struct obeying {
	const struct order *order;
	struct node *node;
	struct job job;
	struct job_facts user; /* if it has been looked up */
	selection exempted;
	bool has_changed;
};

static json_t *describe_change(const struct order *order, const struct plan *plan)
{
	json_t *change = json_pack("{ss ss}", "change", order_names[order->kind], "time", time_text(wall_time()));

	set_text(change, "order", order->id);
	set_text(change, "by", order->by);
	set_text(change, "from", order->from);
	set_text(change, "reason", order->reason);
	json_object_set_new(change, "profiles", selection_json(plan->profiles));
	if (order->kind == ORDER_REFRESH)
		set_strings(change, "warnings", plan->policy.warnings);
	return change;
}

/* If this fails, krsid or the epilog writes it. */
static void record_change(const struct job *run)
{
	OPEN_JOURNAL struct journal journal;
	struct reading reading;

	if (journal_open(&journal, run, JOURNAL_TIMEOUT) && !journal_last(&journal, "summary") &&
	    reading_take_now(&reading, run)) {
		journal_add_events(&journal, &reading, false);
		journal_save(&journal);
	}
}

static bool put_in_force(struct obeying *work, struct job *run, prepared_profiles old, prepared_profiles new,
			 const char *scratch)
{
	bool changes = !prepared_alike(old, new), is_done;
	struct error error;
	struct plan plan;

	if (!changes && !old.count && run->phase == JOB_UNCONFINED)
		return true;
	if (!plan_assemble(&plan, new))
		return false;
	plan.change = changes ? describe_change(work->order, &plan) : NULL;
	set_exempted(plan.change, work->exempted);
	is_done = policy_replace(run, &plan, scratch);
	error = save_error();
	work->has_changed |= changes && is_done;
	if (run->phase == JOB_CONFINED) {
		record_change(run);
		jobs_deliver((jobs){run, 1}, IN_PASSING);
	}
	return is_done || fail_again(error);
}

static bool is_quarantine(prepared_profiles profiles)
{
	return profiles.count && profiles.items[0].chosen.is_quarantine;
}

static bool quarantine(struct obeying *work)
{
	prepared_profiles old, new = {0};
	jobs runs = job_with_companions(&work->job);
	struct prepared_profile front;
	struct job run;

	FOR_EACH(other, runs)
		if (other->is_quarantined && !same(other->build_id, this_build_id))
			return true;
	if (!running_changeable(&run, &work->job) || !policy_read(&run, &old))
		return false;
	if (!is_quarantine(old)) {
		running_complete_facts(&work->job);
		if (!quarantine_prepare(&front, work->node, &work->job))
			return false;
		APPEND(new, front);
	}
	FOR_EACH(one, old)
		APPEND(new, *one);
	return put_in_force(work, &run, old, new, run.scratch);
}

static bool lift(struct obeying *work)
{
	jobs runs = job_with_companions(&work->job);

	FOR_EACH(run, runs) {
		prepared_profiles old;

		if (!run->is_quarantined && !same(run->build_id, this_build_id))
			continue;
		if (!policy_read(run, &old) ||
		    !put_in_force(work, run, old,
				  is_quarantine(old) ? (prepared_profiles){old.items + 1, old.count - 1} : old,
				  run->scratch))
			return false;
	}
	return true;
}

static void take_user(struct job_facts *facts, const struct job_facts *user)
{
	facts->looked_up = user->looked_up;
	facts->user = user->user ?: facts->user;
	facts->gid = user->gid;
	facts->home = user->home;
	facts->groups = user->groups;
	facts->unknown_gids = user->unknown_gids;
}

static bool refresh(struct obeying *work)
{
	prepared_profiles old, new;
	struct job_facts facts;
	struct job run;
	bool is_ready;

	if (work->job.kind != JOB_SLURM)
		return fail("only Slurm's jobs have required profiles");
	if (!running_changeable(&run, &work->job) || !policy_read(&run, &old))
		return false;
	running_complete_facts(&work->job);
	facts = job_facts_of(&work->job);
	take_user(&facts, &work->user);
	/* An unconfined job has no name for one, and a new name each time would be a change. */
	facts.scratch = facts.scratch ?: run.scratch ?: format(SCRATCH_PREFIX "%s", run.run);
	new = old;
	limit_waits(deadline_in(LOOK_UP_TIME));
	is_ready = refresh_prepare(&new, work->node, &facts, run.joins ? work->job.profiles : (selection){0},
				   &work->exempted);
	limit_waits(0);
	job_note_variables(&run, &facts);
	return is_ready && put_in_force(work, &run, old, new, facts.scratch);
}

static bool is_in_quarantine(const struct job *job)
{
	jobs runs = job_with_companions(job);

	FOR_EACH(run, runs)
		if (run->is_quarantined)
			return true;
	return false;
}

static bool note_order(struct obeying *work)
{
	const struct order *order = work->order;
	CLOSED int lock = node_lock();
	struct job *job = &work->job, now;

	if (lock < 0)
		return false;
	if (!job_load(&now, job->directory) || !same(now.run, job->run))
		return fail_as(ERROR_NO_SUCH_JOB, "it has ended");
	*job = now;
	if (order->nonce && order->restart != job->restart)
		return fail("it has been requeued since");
	/* It goes by the node's files as they are, so it can't be out of date. */
	if (order->kind == ORDER_REFRESH)
		return true;
	if (order->nonce && order->time <= job->last_order &&
	    is_in_quarantine(job) != (order->kind == ORDER_QUARANTINE))
		return fail("it has had a later order, at %s; do the hosts' clocks agree?", time_text(job->last_order));
	job->last_order = order->time > job->last_order ? order->time : job->last_order;
	return job_save(job);
}

static bool carry_out(struct obeying *work)
{
	static bool (*const actions[ORDER_KINDS])(struct obeying *) = {quarantine, lift, refresh};
	CLOSED int lock = lock_file(job_file(&work->job, "order.lock"), LOCK_EX, ORDER_LOCK_TIMEOUT);

	if (lock < 0 || !note_order(work))
		return false;
	if (work->job.kind > JOB_USER || !work->job.uid)
		return fail("only an ordinary user's job can be confined");
	/* It runs nothing, and never will. */
	return work->job.phase == JOB_REFUSED || actions[work->order->kind](work);
}

static struct answer answer_order(struct obeying work)
{
	const struct order *order = work.order;
	bool is_done =
		(work.job.directory || running_make_record(&work.job, work.node, order->job)) && carry_out(&work);
	struct answer answer = {work.job.node ?: node_name(), is_done ? NULL : save_error().message, work.has_changed};

	if (answer.problem)
		alert("job %" PRId64 ": no %s for %s: %s", order->job, order_names[order->kind], order->by,
		      answer.problem);
	if (work.job.directory)
		hooks_unload_later(work.job.keep_loaded);
	return answer;
}

struct answer obey(const struct order *order, struct node *node, struct job job)
{
	return answer_order((struct obeying){order, node, .job = job});
}

/* Names must mean what they would to a prolog, and a step may have the job's own /tmp. */
static void leave_jobs_mounts(void)
{
	CLOSED int namespace = open("/proc/1/ns/mnt", O_RDONLY | O_CLOEXEC);

	setns(namespace, CLONE_NEWNS);
}

const char *obey_in_step(const struct step *step, const struct job *job, const char *credential)
{
	struct job_facts user = {.uid = step->uid, .slurm_gids = job->slurm_gids};
	struct answer answer;
	struct order order;
	struct node node;

	if (!node_configure(&node, step->arguments))
		node.complaint = save_error().message;
	munge_socket = slurm_conf_munge_socket(&node.conf);
	if (!order_open(credential, &order))
		return NULL;
	if (order.job != step->job_id ||
	    !same(order.cluster, lower_case(slurm_conf_get(&node.conf, "ClusterName", ""))))
		return fail_null("it is for another job");
	/* nss_slurm answers only within the step's cgroup. */
	if (order.kind == ORDER_REFRESH)
		look_up_user(&user);
	/* For good: the job's end, or its user, may kill all that is in its cgroup. */
	cgroup_leave_job();
	leave_jobs_mounts();
	answer = answer_order((struct obeying){&order, &node, *job, .user = user});
	return answer_seal(&order, &answer);
}
