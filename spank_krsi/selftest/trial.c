/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "selftest/trial.h"

#include <unistd.h>

#include "enforce/load.h"
#include "enforce/locks.h"
#include "enforce/probe.h"
#include "enforce/unload.h"
#include "job/leave.h"
#include "job/runner.h"
#include "records/event.h"
#include "records/reading.h"
#include "util/files.h"

#define FIRST_PORT 10000

volatile sig_atomic_t selftest_stopping;

/* A group's rules in force, with a worker on each side of them. */
struct group_run {
	const struct probe_group *group;
	const struct scratch *scratch;
	struct job job;
	int lock;
	struct worker outside, inside;
	struct reading reading; /* after the last attempt */
};

enum side { WITHOUT_RULE, WITH_RULE, BESIDE_RULE };

static bool is_on_files(const struct probe_group *group)
{
	return group->subject == ON_FILES || group->subject == ON_CHANGES;
}

bool probe_applies(const struct probe_group *group, const struct probe *probe, const struct scratch *scratch)
{
	if (scratch->folder && (!is_on_files(group) || (probe->flags & PRIVATE_ONLY)))
		return false;
	return !probe->file_system || same(probe->file_system, scratch->file_system);
}

/* The one signed program is what krsi-try's `program` makes on the allowed side. */
static bool add_manifest(struct plan *plan)
{
	struct manifest manifest = {.digests = allocate(sizeof(struct digest)), .count = 1};
	size_t size;
	const char *program = read_file(TRY_PROGRAM, MAX_PROGRAM_SIZE, &size);
	char *copy;

	if (!program)
		return false;
	copy = memcpy(allocate(size + sizeof(ALLOWED_WORD)), program, size);
	memcpy(copy + size, ALLOWED_WORD, sizeof(ALLOWED_WORD));
	digest_bytes(copy, size + strlen(ALLOWED_WORD), manifest.digests);
	manifest.identity = *manifest.digests;
	APPEND(plan->manifests, manifest);
	return true;
}

static bool bind_rules(struct group_run *run, const struct node *node, struct plan *plan)
{
	const char *text = join(split(format("{'version': 1, 'rules': [%s]}", run->group->rules), '\''), "\"");
	struct landing landing = {.node = node,
				  .facts = run->scratch->context.user,
				  .kind = JOB_SELFTEST,
				  .bind = runner_bind,
				  .context = &run->lock};
	struct profile profile = {.name = "selftest"};

	landing.facts.id = FIRST_LOCAL_ID;
	landing.facts.node = format("selftest-%d", getpid());
	landing.facts.home = run->scratch->context.directory;
	*plan = (struct plan){0};
	APPEND(plan->profiles, {.name = profile.name});
	return profile_parse(&profile, "built in", text, strlen(text)) &&
	       policy_add(&plan->policy, &profile, &landing.facts, &node->conf) &&
	       compile(&plan->policy, &plan->table) && (!plan->policy.manifests.count || add_manifest(plan)) &&
	       job_land_planned(&landing, &run->job, plan);
}

/* Jobs that need signing are refused on such a kernel, which is right. */
static bool lacks_hashing(const struct plan *plan)
{
	CLOSED int hold = hooks_hold();
	PINNED struct pinned pinned = {0};
	CLOSED int lock = (plan->table.policy.filter.needs & KRSI_NEEDS_DIGESTS) &&
					  hooks_extend(&pinned, KRSI_NEEDS_DIGESTS) && !hooks_detached().count
				  ? node_lock()
				  : -1;

	return lock >= 0 && !prove_hashing(&pinned);
}

static const char *filled_in(const char *line, const char *side, unsigned number)
{
	line = join(split(join(split(line, '$'), "%/#"), '^'), format("%u", FIRST_PORT + number % FIRST_PORT));
	return join(split(join(split(line, '%'), side ? side : ""), '#'), format("%u", number));
}

static const char *set_up(struct worker *worker, const char *lines)
{
	strings each = words(lines, ";");

	FOR_EACH(line, each) {
		const char *answer = worker_ask(worker, *line);

		if (!same(answer, "ok"))
			return after_prefix(answer, "setup failed") ? answer : format("setup failed: %s", answer);
	}
	return NULL;
}

/* Returns krsi-try's answer, and says whether the attempt changed its directory. */
static const char *attempt(struct group_run *run, const struct probe *probe, enum side side, bool *changed)
{
	static unsigned trials;
	const struct probe_group *group = run->group;
	const char *word = side == BESIDE_RULE ? group->allowed : group->denied, *setup = probe->setup, *answer;
	bool onto_job = side == WITH_RULE && (group->subject == ON_JOB || group->subject == ON_PORTS),
	     serves = group->subject == ON_SERVICE || group->subject == ON_PORTS,
	     watched = side == WITH_RULE && group->subject == ON_CHANGES;
	STOPPED struct worker target = {0};
	unsigned number = ++trials;

	if (side != BESIDE_RULE && (group->subject == ON_OUTSIDER || group->subject == ON_JOB)) {
		if (!worker_start(&target, &run->scratch->context, onto_job ? &run->job : NULL, true))
			return format("setup failed: %s", last_error());
		word = format("%d", target.pid);
	}
	if (is_on_files(group))
		setup = format("directories $;%s;%s", setup, watched ? "remember $" : "");
	if ((answer = set_up(serves && (onto_job || side == BESIDE_RULE) ? &run->inside : &run->outside,
			     filled_in(setup, word, number))))
		return answer;
	answer = worker_ask(side == WITHOUT_RULE || onto_job ? &run->outside : &run->inside,
			    filled_in(probe->attempt, word, number));
	*changed = watched && set_up(&run->outside, filled_in("unchanged $", word, number));
	return answer;
}

/* The events that are new since `before` must add up to the count, and say what happened. */
static bool check_events(const struct group_run *run, const struct probe *probe, const struct reading *before)
{
	const struct reading *reading = &run->reading;

	if (reading->detailed != reading->counts.denied)
		return fail("it was counted, but left no event");
	for (size_t i = before->events.count; i < reading->events.count; i++) {
		json_t *record = json_object();
		const char *path;

		event_fill(record, &reading->events.items[i].event);
		path = get_text_or(record, "path", "");
		if (!(probe->flags & NO_ACTOR) && run->group->op != KRSI_OP_ACCEPT &&
		    !has_suffix(get_text(record, "exe"), basename(TRY_PROGRAM)))
			return fail("its event names the program '%s'", get_text(record, "exe"));
		if (is_on_files(run->group) && !after_prefix(path, ROOTS_FILES) &&
		    (*path != '/' || !strstr(path, basename(run->scratch->context.directory))))
			return fail("its event names the file '%s'", path);
	}
	return true;
}

static bool check_denial(struct group_run *run, const struct probe *probe, struct probe_result *result)
{
	struct reading before = run->reading;
	json_int_t count, wanted = !(probe->flags & GIVES_EXDEV);
	bool changed = false;

	result->with_rule = attempt(run, probe, WITH_RULE, &changed);
	if (!reading_take_now(&run->reading, &run->job))
		return false;
	count = run->reading.counts.denied - before.counts.denied;
	if (same(result->with_rule, "ok") && !((probe->flags & SEEMS_TO_WORK) && count))
		return fail("the rule didn't stop it");
	if (probe->flags & SEEMS_TO_WORK)
		result->with_rule = "denied";
	else if (wanted ? *result->with_rule != 'E' : !same(result->with_rule, "EXDEV"))
		return fail("with the rule, the answer was '%s'", result->with_rule);
	if (count != wanted && !(count && (probe->flags & REPEATS)))
		return fail("it was counted %lld times, not %lld", count, wanted);
	if (changed && !(probe->flags & MAY_LEAVE_FILE))
		return fail("it was denied, but the files changed");
	return check_events(run, probe, &before);
}

static bool check_allowed_case(struct group_run *run, const struct probe *probe, struct probe_result *result)
{
	json_int_t before = run->reading.counts.denied;
	bool changed;

	if (!run->group->allowed || (probe->flags & NO_ALLOWED_CASE))
		return true;
	result->beside_rule = attempt(run, probe, BESIDE_RULE, &changed);
	if (!reading_take_now(&run->reading, &run->job))
		return false;
	if (!same(result->beside_rule, "ok"))
		return fail("where the rule doesn't apply, the answer was '%s'", result->beside_rule);
	return run->reading.counts.denied == before || fail("it was counted where the rule doesn't apply");
}

static void try_probe(struct group_run *run, struct probe_result *result)
{
	bool changed;

	result->without_rule = attempt(run, result->probe, WITHOUT_RULE, &changed);
	if (!same(result->without_rule, "ok")) {
		bool is_fault = !run->outside.pid || (result->probe->flags & ESSENTIAL) ||
				has_suffix(result->without_rule, "EDQUOT") || has_suffix(result->without_rule, "EIO");

		result->status = is_fault ? PROBE_WRONG : PROBE_NOT_TRIED;
		result->message = format("without a rule, the answer was '%s'", result->without_rule);
	} else if (!check_denial(run, result->probe, result) || !check_allowed_case(run, result->probe, result)) {
		result->status = PROBE_WRONG;
		result->message = format("%s", last_error());
	}
}

static bool start_workers(struct group_run *run)
{
	const struct worker_context *context = &run->scratch->context;
	const char *problem;

	if (!worker_start(&run->outside, context, NULL, false) ||
	    !worker_start(&run->inside, context, &run->job, false))
		return false;
	problem = set_up(&run->outside, "directories " DENIED_WORD "; directories " ALLOWED_WORD);
	return !problem || fail("%s", problem);
}

void try_group(const struct node *node, const struct scratch *scratch, const struct probe_group *group,
	       struct krsi_attachment kept, probe_results *results)
{
	struct group_run run = {group, scratch, .lock = -1};
	struct probe_result blank = {group, .status = PROBE_RIGHT};
	struct plan plan;
	bool is_bound = bind_rules(&run, node, &plan);

	if (!is_bound || !hooks_unload(kept) || !start_workers(&run)) {
		blank.message = format("%s", last_error());
		blank.status = !is_bound && lacks_hashing(&plan) ? PROBE_NOT_TRIED : PROBE_WRONG;
	}
	for (const struct probe *probe = group->probes; probe->route && !selftest_stopping; probe++) {
		struct probe_result result = blank;

		if (!probe_applies(group, probe, scratch))
			continue;
		result.probe = probe;
		if (!blank.message)
			try_probe(&run, &result);
		APPEND(*results, result);
	}
	worker_stop(&run.inside);
	worker_stop(&run.outside);
	if (is_bound)
		job_leave(run.job.directory);
	close_descriptor(&run.lock);
}
