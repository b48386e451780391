/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/controller.h"

#include <inttypes.h>
#include <unistd.h>

#include "site/hostlist.h"
#include "util/subprocess.h"

bool become_slurm_command(const char *const *arguments)
{
	dup2(STDOUT_FILENO, STDERR_FILENO);
	/* Slurm gives a prolog no PATH. */
	execv(format("%s/%s", SLURM_BINDIR, arguments[0]), (char *const *)arguments);
	execvp(arguments[0], (char *const *)arguments);
	return fail("can't run %s: %m", arguments[0]);
}

static bool execute(const void *argument)
{
	return become_slurm_command(argument);
}

char *run_slurm_command(const char *const *arguments, int64_t timeout)
{
	return subprocess_run(execute, arguments, timeout);
}

/* Fails with ERROR_NO_SUCH_JOB if Slurm has none of that id. */
static const char *run_squeue(const char *layout, const char *id, int64_t timeout)
{
	const char *const command[] = {"squeue", "-ahr", layout, id ? format("-j%s", id) : "-tR,S,ST,CF,SI,RS", NULL};
	struct subprocess squeue;

	subprocess_start(&squeue, execute, command);
	if (subprocess_finish(&squeue, deadline_within(timeout)))
		return squeue.output;
	/* squeue has one exit status for every failure. */
	if (strstr(squeue.output, "Invalid job id"))
		set_error_code(ERROR_NO_SUCH_JOB, "Slurm has no job %s", id);
	return NULL;
}

bool ask_job_nodes(int64_t id, int64_t timeout, strings *nodes)
{
	const char *output = run_squeue("-o%N", format("%" PRId64, id), timeout);

	return output && hostlist_expand(output, nodes);
}

bool ask_jobs(const char *id, int64_t timeout, slurm_jobs *found)
{
	/* No user chooses the text of any of these. */
	const char *output =
		run_squeue("-OJobID:|,RestartCnt:|,UserID:|,GroupID:|,JobArrayID:|,State:|,NodeList:|", id, timeout);
	strings lines = words(output ?: "", "\n");

	FOR_EACH(line, lines) {
		strings fields = split(*line, '|');
		uint64_t numbers[4];
		bool is_job = fields.count == 8;

		for (size_t i = 0; is_job && i < COUNT_OF(numbers); i++)
			is_job = parse_number(fields.items[i], UINT32_MAX, &numbers[i]);
		/* For one component of a heterogeneous job, squeue gives them all. */
		if (is_job && id && strchr(id, '+') && !same(id, fields.items[4]))
			continue;
		if (is_job)
			APPEND(*found, {(int64_t)numbers[0], (int64_t)numbers[1], (uid_t)numbers[2], (gid_t)numbers[3],
					fields.items[4], fields.items[5], fields.items[6]});
		else if (!after_prefix(*line, "squeue: "))
			return fail("can't read squeue's answer, '%.200s'", *line);
	}
	return output || last_error_code() == ERROR_NO_SUCH_JOB || fail_within("%s", "squeue");
}

const char *ask_job_field(int64_t id, const char *field, int64_t timeout)
{
	const char *output = run_squeue(format("-OJobID:|,%s:", field), format("%" PRId64, id), timeout);
	strings lines = words(output ?: "", "\n");

	/* The id may stand for a whole array, or every component. */
	FOR_EACH(line, lines) {
		const char *value = after_prefix(*line, format("%" PRId64 "|", id));

		if (value)
			return same(value, "(null)") || same(value, "N/A") ? "" : value;
	}
	return output ? fail_null("squeue doesn't list job %" PRId64, id) : NULL;
}
