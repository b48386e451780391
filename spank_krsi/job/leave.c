/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/leave.h"

#include <inttypes.h>

#include "enforce/binding.h"
#include "enforce/locks.h"
#include "job/deliver.h"
#include "job/sweep.h"
#include "records/details.h"
#include "records/journal.h"
#include "records/syslog.h"
#include "util/clock.h"
#include "util/files.h"

/* The kernel frees a task a little after it is reaped. */
#define TASK_FREEING_TIME (3LL * SECOND)

static void await_tasks(const struct job *job)
{
	int64_t deadline = deadline_within(TASK_FREEING_TIME);
	PINNED struct pinned pinned;
	uint32_t slot = binding_open(&pinned, job->build_id, (uint64_t)job->binding);

	while (binding_tasks(&pinned, slot) && poll_again(deadline))
		continue;
}

static bool end_under_lock(struct sweep *sweep)
{
	CLOSED int lock = node_lock();

	if (lock >= 0)
		sweep_named(sweep);
	return lock >= 0;
}

/* Returns true once the journal of this run, which has ended but still has its binding, is free. */
static bool await_journal(jobs ended, const char *run, int64_t deadline, struct sweep *again)
{
	FOR_EACH(job, ended) {
		if (same(job->run, run) && job->binding) {
			OPEN_JOURNAL struct journal journal;

			*again = (struct sweep){.directory = job->directory};
			if (journal_open(&journal, job, time_left(deadline)) && time_left(deadline))
				return true;
			alert("job %" PRId64 ": a later job's prolog or epilog will write its summary, since another "
			      "process holds its journal; is krsid stopped?",
			      job->id);
		}
	}
	return false;
}

static bool end_and_deliver(const char *directory)
{
	struct sweep sweep = {.directory = directory};
	struct job job;
	int64_t deadline;
	jobs ended;

	if (job_load(&job, directory))
		await_tasks(&job);
	deadline = deadline_within(JOURNAL_TIMEOUT);
	do {
		if (!end_under_lock(&sweep))
			return false;
		jobs_deliver(ended = sweep.ended, IN_EARNEST);
	} while (sweep.met_busy_journal && await_journal(ended, job.run, deadline, &sweep));
	return true;
}

bool job_leave(const char *directory)
{
	struct sweep others = {0};
	bool is_swept;

	if (directory && !end_and_deliver(directory))
		return false;
	if (!directory)
		details_remove_orphans();
	is_swept = sweep_others(&others, directory ? SWEEP_SOME : SWEEP_ALL);
	if (others.ended.count || !directory)
		jobs_deliver(others.ended, directory ? IN_PASSING : IN_EARNEST);
	return is_swept || directory;
}
