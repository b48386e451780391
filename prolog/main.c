/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What runs before a job's code does: at submission, when the job lands on a node, and as each step starts. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/land.h"
#include "job/obey.h"
#include "job/stage.h"
#include "job/step.h"
#include "job/submission.h"
#include "records/syslog.h"
#include "site/choice.h"
#include "util/files.h"

#define MAX_FACT_LENGTH 256

static void list_choices(const struct site *site, strings choices)
{
	struct profile profile;

	FOR_EACH(name, choices) {
		const char *description = library_read(&site->library, *name, &profile) ? profile.description
											: "(broken; see krsi check)";

		say(SAY_TELL, format("%-12s %s", *name, description ? description : ""));
	}
	say(SAY_TELL, format("%-12s %s", "none", "No policy beyond those that the site requires"));
	if (site->user_profiles != SET_OFF)
		say(SAY_TELL, format("%-12s %s", "./FILE.json", "A profile of your own"));
	say(SAY_TELL, "Several may be given, with blocks too, as in containers,enclave. krsi list has the blocks.");
}

static void choose(strings arguments)
{
	struct submission submission = {getenv(ENV_CHOICE), variable(ENV_WORKDIR), variable(ENV_NO_ACCOUNT),
					variable(ENV_IS_ROOTS)};
	struct node node;
	bool is_configured = node_configure(&node, arguments);
	const char *choice;

	if (!submission.choice)
		return;
	node_check_library(&node);
	node.site.library.skips_owner_checks = true;
	if (same(submission.choice, "list")) {
		if (node.site.library.problem)
			complain("%s", node.site.library.problem);
		list_choices(&node.site, library_choices(&node.site.library));
	} else if (!(choice = submission_check(&node, is_configured, &submission))) {
		if (last_error_code() == ERROR_NO_SUCH_POLICY)
			say(SAY_BAD_OPTION, "");
		say(SAY_REFUSE, last_error());
	} else if (!same(choice, submission.choice)) {
		say_whole(SAY_CHOICE, choice);
	}
}

/* Without enforced associations, an account is whatever the user typed. */
static const char *bounded(const char *text, size_t most)
{
	return text ? copy_text(text, strnlen(text, most)) : NULL;
}

static struct job_facts facts_from_slurm(void)
{
	struct job_facts facts = {.id = (uint64_t)variable_number(ENV_JOB),
				  .uid = variable_uid(),
				  .may_be_salloc = variable(ENV_FROM_SALLOC),
				  .has_batch_script = true};

	facts.user = variable("SLURM_JOB_USER");
	/* That is what Slurm calls a user whom it can't look up. */
	if (same(facts.user, "nobody") && facts.uid != KRSI_NOBODY_UID)
		facts.user = NULL;
	facts.account = bounded(variable("SLURM_JOB_ACCOUNT"), MAX_FACT_LENGTH);
	facts.workdir = bounded(variable("SLURM_JOB_WORK_DIR"), PATH_MAX);
	facts.partition = variable("SLURM_JOB_PARTITION");
	facts.qos = variable("SLURM_JOB_QOS"); /* from Slurm 26.05 */
	facts.reservation = variable("SLURM_JOB_RESERVATION") ?: "";
	facts.node = variable("SLURMD_NODENAME") ? variable("SLURMD_NODENAME") : node_name();
	facts.node_list = variable("SLURM_JOB_NODELIST") ? variable("SLURM_JOB_NODELIST") : variable("SLURM_NODELIST");
	facts.het_id = variable("SLURM_HET_JOB_ID");
	return facts;
}

/* Slurm drains a node whose prolog takes too long, so every wait must end before that. */
static void set_deadlines(struct landing *landing, int64_t began)
{
	int64_t allowed = slurm_conf_script_time(&landing->node->conf, "Prolog");

	landing->deadline = allowed ? began + allowed * 9 / 10 : 0;
	limit_waits(began + (allowed && allowed / 2 < LOOK_UP_TIME ? allowed / 2 : LOOK_UP_TIME));
}

static void report_failure(const struct job *job)
{
	enum error_code code = last_error_code();

	/* A user could fill /run, or keep the lock through a step, which holds it under its job's limits. */
	if (code == ERROR_TIMED_OUT || code == ERROR_NO_SPACE || !job_needs_policy(job)) {
		alert("job %" PRId64 " has no record, and %s: %s", job->id,
		      job_needs_policy(job) ? "is refused"
		      : job->profiles.count ? "is not audited"
					    : "needs none",
		      last_error());
	} else {
		alert("this node can't confine jobs: %s", last_error());
		say(SAY_DRAIN, "draining the node; krsi doctor has the details");
	}
}

static void land_or_abandon(strings arguments, bool abandon)
{
	int64_t began = deadline_in(0);
	struct node node;
	struct landing landing = {.node = &node,
				  .facts = facts_from_slurm(),
				  .choice = bounded(getenv(ENV_CHOICE), MAX_CHOICE_LENGTH + 1),
				  .typed_choice = bounded(variable(ENV_TYPED_CHOICE), PATH_MAX)};
	struct job job;

	if (!node_configure(&node, arguments)) {
		alert("%s", last_error());
		say(SAY_DRAIN, last_error());
		return;
	}
	if (node.complaint)
		alert("%s", node.complaint);
	FOR_EACH(mistake, node.site.mistakes)
		alert("%s", *mistake);
	set_deadlines(&landing, began);
	landing.restart = variable_number("SLURM_JOB_RESTART_COUNT");
	/* A job with no policy doesn't wait for policy_dir's server. */
	if (landing.choice && !same(landing.choice, "none"))
		node_check_library(&node);
	landing_select(&landing);
	if (landing.profiles.count)
		node_check_library(&node);
	node_remember_line(&node, landing.profiles.count);
	if (abandon && !landing.refusal && selection_enforces(selection_read_modes(&node.site, landing.profiles)))
		landing.refusal = "the prolog was killed before it could confine the job; submit it again";

	if (!job_land(&landing, &job))
		report_failure(&job);
	else if (job.phase == JOB_REFUSED && !job.awaits_user)
		complain("job %" PRId64 " is refused: %s", job.id, job.reason);
}

static void land(strings arguments)
{
	land_or_abandon(arguments, false);
}

static void abandon(strings arguments)
{
	land_or_abandon(arguments, true);
}

static strings gids_from_slurm(void)
{
	strings fields = words(variable(ENV_GROUPS) ?: "", ","), gids = {0};
	uint64_t count;
	bool is_whole = fields.count && parse_number(fields.items[0], UINT32_MAX, &count) && count == fields.count - 1;

	for (size_t i = 1; i < fields.count; i++)
		APPEND(gids, is_whole || i + 1 < fields.count ? fields.items[i] : UNLISTED_GIDS);
	return gids;
}

static void take_order(const struct step *step, const struct job *job)
{
	const char *answer = obey_in_step(step, job, variable(ENV_ORDER));

	if (answer) {
		say_whole(SAY_ANSWER, answer);
		return;
	}
	alert("job %" PRId64 ": step %s brought an order that was not obeyed, or not answered: %s", step->job_id,
	      step->name, last_error());
	say(SAY_REFUSE, format("this step's " ENV_ORDER " is of no use: %s", last_error()));
}

static void start_step(strings arguments)
{
	struct step step = {.job_id = variable_number(ENV_JOB),
			    .uid = variable_uid(),
			    .gids = gids_from_slurm(),
			    .name = variable(ENV_STEP),
			    .choice = getenv(ENV_CHOICE),
			    .alias = variable(ENV_ALIAS),
			    .arguments = arguments};
	struct job job;
	bool is_batch = same(step.name, "batch"), is_admitted = step_admit(&step, &job);
	struct reading reading;

	if (variable(ENV_ORDER)) {
		take_order(&step, &job);
		return;
	}
	if (!is_admitted) {
		say(SAY_REFUSE, last_error());
		return;
	}
	if (job.choice)
		say_whole(SAY_INHERIT, job.choice);
	/* Once a job is enough. */
	if (is_batch || (!job.has_batch && same(step.name, "0") && !variable_number(ENV_NODE_INDEX)))
		FOR_EACH(warning, job.warnings)
			say(SAY_TELL, format("warning: %s", *warning));
	if (job.phase != JOB_CONFINED)
		return;
	if (job.is_quarantined)
		say(SAY_TELL, format("job %" PRId64 " is in quarantine, and can start no program", job.id));
	if (job.profiles.count)
		say(SAY_POLICY, selection_names(job.profiles));
	if (job.edits)
		say_whole(SAY_EDITS, job.edits);
	/* The batch step speaks for the steps on its node. */
	if (is_batch)
		say(SAY_COUNTS, "0 0");
	else if (!job.has_batch && !same(step.name, "extern") && reading_take_now(&reading, &job))
		say(SAY_COUNTS, format("%" PRId64 " %" PRId64, reading.notable.denied, reading.notable.audited));
}

int main(int count, char **arguments)
{
	static const struct stage stages[] = {
		{STAGE_CHOOSE, choose}, {STAGE_LAND, land}, {STAGE_ABANDON, abandon}, {STAGE_STEP, start_step}};

	return stage_main(stages, COUNT_OF(stages), count, arguments);
}
