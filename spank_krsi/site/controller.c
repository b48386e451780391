/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/controller.h"

#include <inttypes.h>
#include <unistd.h>

#include "site/hostlist.h"
#include "util/subprocess.h"

static bool execute(const void *argument)
{
	char *const *arguments = argument;

	dup2(STDOUT_FILENO, STDERR_FILENO);
	/* Slurm gives a prolog no PATH. */
	execv(format("%s/%s", SLURM_BINDIR, arguments[0]), arguments);
	execvp(arguments[0], arguments);
	return fail("can't run %s: %m", arguments[0]);
}

char *run_slurm_command(const char *const *arguments, int64_t timeout)
{
	return subprocess_run(execute, arguments, timeout);
}

bool ask_job_nodes(int64_t id, int64_t timeout, strings *nodes)
{
	const char *const command[] = {"squeue", "-ah", "-o%N", format("-j%" PRId64, id), NULL};
	struct subprocess squeue;

	subprocess_start(&squeue, execute, command);
	if (subprocess_finish(&squeue, deadline_within(timeout)))
		return hostlist_expand(squeue.output, nodes);
	/* squeue has one exit status for every failure. */
	return strstr(squeue.output, "Invalid job id") ? fail_as(ERROR_NO_SUCH_JOB, "Slurm has no job %" PRId64, id)
						       : false;
}
