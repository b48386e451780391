/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/spool.h"

#include <unistd.h>

#include "records/journal.h"
#include "util/files.h"
#include "util/subprocess.h"

/* The newest job's address serves for all, so correcting it frees what is waiting. */
static bool note_service(const char *address)
{
	return same(get_text(read_state(SPOOL_SERVICE), "address"), address) ||
	       write_state(SPOOL_SERVICE, json_pack("{ss}", "address", address), 0600);
}

bool spool_add(const struct job *job)
{
	size_t size = 0;
	const char *journal = job->accounting ? read_file(journal_path(job), MAX_JOURNAL_SIZE, &size) : NULL;

	/* With the size in its name, the sender can't remove a longer copy than it sent. */
	return !size || (make_trusted_directory(SPOOL_DIR, 0700) && note_service(job->accounting) &&
			 replace_file(format(SPOOL_DIR "/%lld.%s.%zu", (long long)job->started, job->run, size),
				      journal, size, 0600));
}

void spool_flush(void)
{
	int lock = spool_depth() ? lock_file(SPOOL_LOCK, LOCK_EX, 0) : -1;

	if (lock < 0)
		return;
	close(lock);
	start_detached((const char *[]){PKGLIBEXECDIR "/krsi-send", NULL});
}

size_t spool_depth(void)
{
	return list_directory(SPOOL_DIR).count;
}
