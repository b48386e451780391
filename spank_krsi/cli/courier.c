/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/courier.h"

#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/protocol.h"
#include "util/subprocess.h"

#define MAX_AT_ONCE 16
#define MAX_TRIES 3 /* of one node on its own */
#define PARTS 8	    /* into which the nodes that didn't answer are split, since one that is down can fail a step */
#define RETRY_PAUSE (3 * SECOND)
#define OUTPUT_A_NODE 4096
#define CREDENTIAL_PREFIX "MUNGE:"

struct attempt {
	struct subprocess srun; /* first, so that a pointer to it is one to this */
	struct errand *errand;
	struct order order;
	const char *credential;
	strings nodes;
	int tries;
};

typedef LIST(struct attempt *) attempts;

void errand_note(struct errand *errand, const struct answer *answer)
{
	json_t *note = json_pack("{sb sb}", "confirmed", !answer->problem, "changed", answer->has_changed);

	set_text(note, "problem", answer->problem);
	json_object_set_new(errand->answers, answer->node, note);
}

static strings srun_command(const struct attempt *attempt)
{
	const struct slurm_job *job = &attempt->errand->job;
	const char *component = strchr(job->label, '+');
	size_t count = attempt->nodes.count;
	strings command = words(
		format("srun --job-name=krsi-%s --nodes=%zu --ntasks=%zu --ntasks-per-node=1 --overlap --mem=0 "
		       "--gres=none --mpi=none --cpu-bind=none --propagate=NONE --input=none --kill-on-bad-exit=0 "
		       "--wait=0 --no-kill --immediate=10 --quiet",
		       order_names[attempt->order.kind], count, count),
		" ");

	/* srun reaches a heterogeneous job's components only through the first. */
	APPEND(command, format("--jobid=%lld", component ? strtoll(job->label, NULL, 10) : job->id));
	if (component)
		APPEND(command, format("--het-group=%s", component + 1));
	APPEND(command, format("--nodelist=%s",
			       count == attempt->errand->nodes.count ? job->node_list : join(attempt->nodes, ",")));
	APPEND(command, "/bin/true");
	APPEND(command, NULL);
	return command;
}

/* The user can trace it from here on, so it has no terminal, and nothing of root's. */
static bool run_srun(const void *argument)
{
	const struct attempt *attempt = argument;
	const struct slurm_job *job = &attempt->errand->job;
	const struct passwd *user = getpwuid(job->uid);

	pause_for(attempt->tries ? RETRY_PAUSE : 0);
	if (setsid() < 0 || chdir("/") < 0 || setenv(ENV_ORDER, attempt->credential, 1) < 0 ||
	    (user ? initgroups(user->pw_name, job->gid) : setgroups(0, NULL)) < 0 || setgid(job->gid) < 0 ||
	    setuid(job->uid) < 0)
		return fail("can't become the job's user: %m");
	return become_slurm_command(srun_command(attempt).items);
}

static void add_attempt(attempts *queue, struct errand *errand, strings nodes, int tries)
{
	struct attempt *attempt = allocate(sizeof(*attempt));

	*attempt = (struct attempt){.errand = errand, .nodes = nodes, .tries = tries};
	errand->attempts_left++;
	APPEND(*queue, attempt);
}

static void begin(struct attempt *attempt, const struct order *order, int64_t timeout)
{
	attempt->order = *order;
	attempt->order.job = attempt->errand->job.id;
	attempt->order.restart = attempt->errand->job.restart;
	attempt->srun = (struct subprocess){.pid = -1, .pipe = -1, .is_over = true};
	if (!(attempt->credential = order_seal(&attempt->order))) {
		attempt->srun.output = format("%s", last_error());
		return;
	}
	subprocess_start(&attempt->srun, run_srun, attempt);
	attempt->srun.deadline = deadline_in(timeout);
	attempt->srun.limit = (attempt->nodes.count + 16) * OUTPUT_A_NODE;
}

/* Returns the first line that is no answer. The job's user may have written any of it. */
static const char *read_answers(const struct attempt *attempt)
{
	strings lines = words(attempt->srun.output, "\n");
	const char *other = NULL;
	struct answer answer;

	FOR_EACH(line, lines) {
		const char *credential = strstr(*line, CREDENTIAL_PREFIX);

		if (credential && answer_open(credential, &attempt->order, &answer) &&
		    contains(attempt->nodes, answer.node))
			errand_note(attempt->errand, &answer);
		else
			other = other ?: format("%.200s", *line);
	}
	return other;
}

static void finish(struct attempt *attempt, attempts *queue)
{
	bool is_late = !attempt->srun.is_over;
	struct errand *errand = attempt->errand;
	strings silent = {0};
	const char *said;
	size_t size;

	subprocess_abandon(&attempt->srun);
	said = read_answers(attempt);
	errand->attempts_left--;
	FOR_EACH(node, attempt->nodes)
		if (!json_object_get(errand->answers, *node))
			APPEND(silent, *node);
	if (silent.count == 1 && (is_late || attempt->tries + 1 == MAX_TRIES) &&
	    (attempt->nodes.count == 1 || attempt->nodes.count == errand->nodes.count)) {
		errand->lacks_step = true;
		errand_note(errand, &(struct answer){silent.items[0],
						     is_late ? "no answer in time"
							     : format("no answer (%s)", said ?: "srun said nothing"),
						     false});
		return;
	}
	size = (silent.count + PARTS - 1) / PARTS;
	for (size_t at = 0; at < silent.count; at += size)
		add_attempt(queue, errand,
			    (strings){silent.items + at, silent.count - at < size ? silent.count - at : size},
			    attempt->nodes.count == 1 ? attempt->tries + 1 : 0);
}

void courier_deliver(const struct order *order, errands all, int64_t timeout,
		     void (*report)(struct errand *errand, void *context), void *context)
{
	struct subprocess *running[MAX_AT_ONCE];
	size_t count = 0, next = 0;
	attempts queue = {0};

	FOR_EACH(errand, all) {
		if (json_object_size(errand->answers) < errand->nodes.count)
			add_attempt(&queue, errand, errand->nodes, 0);
		else
			report(errand, context);
	}
	while (count || next < queue.count) {
		struct attempt *over;
		size_t index;

		for (; count < MAX_AT_ONCE && next < queue.count; next++) {
			begin(queue.items[next], order, timeout);
			running[count++] = &queue.items[next]->srun;
		}
		index = subprocess_await_any(running, count);
		over = (struct attempt *)running[index];
		running[index] = running[--count];
		finish(over, &queue);
		if (!over->errand->attempts_left)
			report(over->errand, context);
	}
}
