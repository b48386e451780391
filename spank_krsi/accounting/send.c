/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-send: empties the spool into the accounting service, however long that takes, and exits. */
#include <unistd.h>

#include "accounting/client.h"
#include "accounting/message.h"
#include "accounting/spool.h"
#include "records/journal.h"
#include "records/syslog.h"
#include "site/slurm_conf.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/files.h"

#define LONGEST_PAUSE (10 * SECOND)

struct batch {
	const char *address;
	strings lines, finished_files;
	size_t size;
};

static bool flush(struct batch *batch)
{
	if (batch->lines.count && !service_submit(batch->address, format("%s\n", join(batch->lines, "\n"))))
		return false;
	FOR_EACH(path, batch->finished_files)
		unlink(*path);
	*batch = (struct batch){.address = batch->address};
	return true;
}

static bool add_file(struct batch *batch, const char *path)
{
	const char *text = read_file(path, MAX_JOURNAL_SIZE, NULL);

	for (json_t *record; text && (record = next_record(&text));) {
		const char *line = json_line(record);

		/* The totals matter most, and only a summary of thousands of rules is this long. */
		if (strlen(line) > MAX_PAYLOAD_SIZE - BATCH_SIZE) {
			json_object_del(record, "rules");
			line = json_line(record);
		}
		if (batch->size >= BATCH_SIZE && !flush(batch))
			return false;
		APPEND(batch->lines, line);
		batch->size += strlen(line) + 1;
	}
	APPEND(batch->finished_files, path);
	return text;
}

/* Sends the oldest files, about a batch's worth. */
static bool send_some(void)
{
	SCOPED_POOL;
	struct batch batch = {.address = get_text(read_state(SPOOL_SERVICE), "address")};
	strings names = list_directory(SPOOL_DIR);

	if (!batch.address)
		return false;
	for (size_t i = 0; i < names.count && batch.size < BATCH_SIZE; i++)
		if (!add_file(&batch, format(SPOOL_DIR "/%s", names.items[i])))
			return fail_within("%s", batch.address);
	return flush(&batch) || fail_within("%s", batch.address);
}

static bool has_work(void)
{
	SCOPED_POOL;

	return spool_depth() && exists(PKGLIBEXECDIR "/krsi-send");
}

int main(void)
{
	struct slurm_conf conf;

	slurm_conf_read(&conf);
	munge_socket = slurm_conf_munge_socket(&conf);
	/* Looking again without the lock catches a file that was added as we gave it up. */
	while (has_work()) {
		CLOSED int lock = lock_file(SPOOL_LOCK, LOCK_EX, 0);

		if (lock < 0)
			return 0;
		for (int pause = 0; has_work();) {
			if (send_some()) {
				pause = 0;
				continue;
			}
			if (!pause)
				alert("can't reach the accounting service at %s; records wait in " SPOOL_DIR,
				      last_error());
			pause = pause < LONGEST_PAUSE / 2 ? 2 * pause + SECOND / 2 : LONGEST_PAUSE;
			/* Thousands of nodes must not come back at the same instant. */
			pause_for(pause / 2 + (int)(random_id() % (unsigned)(pause / 2)));
		}
	}
	return 0;
}
