/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What runs after a job's code has: as a step ends, and when the job leaves a node. */
#include <stdlib.h>

#include "enforce/unload.h"
#include "job/land.h"
#include "job/leave.h"
#include "job/stage.h"
#include "job/step.h"
#include "records/syslog.h"

/* A job on thousands of nodes gets one line from most of them. */
#define NODES_WITH_DETAILS 4

/* This may run in the job's namespaces, so it only reads. */
static void summarise(strings arguments)
{
	const char *step = variable(ENV_STEP);
	char *counts = getenv(ENV_COUNTS);
	struct counts before;
	struct job job;
	strings lines;

	(void)arguments;
	if (!counts || !step_find_job(variable_number(ENV_JOB), &job))
		return;
	before.denied = strtoll(counts, &counts, 10);
	before.audited = strtoll(counts, NULL, 10);
	lines = summary_lines(&job, same(step, "batch") ? NULL : step, before,
			      same(step, "batch") || variable_number(ENV_NODE_INDEX) < NODES_WITH_DETAILS);
	FOR_EACH(line, lines)
		say(SAY_TELL, *line);
}

static void leave(strings arguments)
{
	const char *name = variable("SLURMD_NODENAME");
	struct node node;
	int64_t allowed;

	node_configure(&node, arguments);
	/* Slurm drains a node whose epilog takes too long. */
	if ((allowed = slurm_conf_script_time(&node.conf, "Epilog")))
		limit_waits(deadline_in(allowed * 9 / 10));
	if (!job_leave(job_directory(variable_number(ENV_JOB), name ? name : node_name())))
		alert("%s", last_error());
	hooks_unload_later(node.site.keep_loaded == SET_ON);
}

static void unload(strings arguments)
{
	if (!hooks_unload(kept_by_site(contains(arguments, UNLOAD_OLD_ONLY))))
		alert("can't unload the programs that no job needs: %s", last_error());
}

int main(int count, char **arguments)
{
	static const struct stage stages[] = {{STAGE_SUMMARY, summarise}, {STAGE_LEAVE, leave}, {STAGE_UNLOAD, unload}};

	return stage_main(stages, COUNT_OF(stages), count, arguments);
}
