/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-send: empties the spool into the accounting service, however long that takes, and exits. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/client.h"
#include "accounting/message.h"
#include "accounting/spool.h"
#include "records/journal.h"
#include "records/record_file.h"
#include "records/syslog.h"
#include "site/slurm_conf.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/files.h"

#define LONGEST_PAUSE (10 * SECOND)
#define LONGEST_RECORD (2 << 20)
#define MAX_FILES_IN_BATCH 1024

struct finished_file {
	const char *path;
	bool is_damaged;
};

/* All that the sender holds at once, whatever the backlog. */
struct batch {
	const char *address;
	char *text;
	size_t size;
	struct pool pool;
	LIST(struct finished_file) finished;
};

static bool set_aside(const char *path)
{
	const char *aside = format(SPOOL_DAMAGED "/%s.%lld", basename(path), (long long)wall_time());

	/* On a full disk there may be no directory, and a dot hides it too. */
	if (!make_trusted_directory(SPOOL_DAMAGED, 0700))
		aside = format(SPOOL_DAMAGED ".%s", basename(aside));
	if (rename(path, aside) < 0)
		return fail("can't set %s aside: %m", path);
	alert("%s is damaged; what could be read of it was sent, and it is now %s", path, aside);
	return true;
}

static bool remove_sent(const char *path)
{
	return unlink(path) == 0 || errno == ENOENT || fail("can't remove %s: %m", path);
}

static bool flush(struct batch *batch)
{
	SCOPED_POOL;

	if (batch->size && !service_submit(batch->address, batch->text))
		return fail_within("can't reach the accounting service at %s", batch->address);
	FOR_EACH(file, batch->finished)
		if (!(file->is_damaged ? set_aside : remove_sent)(file->path))
			return false;
	pool_empty(&batch->pool);
	*batch = (struct batch){.address = batch->address, .text = batch->text};
	return true;
}

/* Returns NULL for one that the service would refuse, and the rest of its batch with it. */
static const char *line_to_send(json_t *record)
{
	const char *line = json_line(record);

	/* The totals matter most, and only a summary of thousands of rules is this long. */
	if (strlen(line) >= MAX_PAYLOAD_SIZE - BATCH_SIZE) {
		json_object_del(record, "rules");
		line = json_line(record);
	}
	return is_well_formed(record) && strlen(line) < MAX_PAYLOAD_SIZE - BATCH_SIZE ? line : NULL;
}

static bool add_records(struct batch *batch, struct record_file *file)
{
	for (;;) {
		SCOPED_POOL;
		json_t *record = record_file_next(file);
		const char *line = record ? line_to_send(record) : NULL;

		if (!record)
			return true;
		file->is_damaged |= !line;
		if (line)
			batch->size = (size_t)(stpcpy(stpcpy(batch->text + batch->size, line), "\n") - batch->text);
		if (batch->size >= BATCH_SIZE && !flush(batch))
			return false;
	}
}

static void finish_file(struct batch *batch, const char *name, bool is_damaged)
{
	USING_POOL(&batch->pool);

	APPEND(batch->finished, {format(SPOOL_DIR "/%s", name), is_damaged});
}

static bool add_file(struct batch *batch, const char *name)
{
	SCOPED_POOL;
	CLOSED int descriptor = open(format(SPOOL_DIR "/%s", name), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	long long size = backlog_size_of(name);
	struct record_file file;
	struct stat status;

	if (descriptor < 0 || fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode)) {
		finish_file(batch, name, exists(format(SPOOL_DIR "/%s", name)));
		return true;
	}
	file = record_file_begin(descriptor, LONGEST_RECORD);
	if (!add_records(batch, &file))
		return false;
	finish_file(batch, name,
		    file.is_damaged || file.has_failed || !file.position ||
			    (size < 0 ? record_file_is_cut_short(&file) : size != status.st_size));
	return batch->finished.count < MAX_FILES_IN_BATCH || flush(batch);
}

static bool send_all(void)
{
	SCOPED_POOL;
	struct batch batch = {.address = get_text(read_state(SPOOL_SERVICE), "address"),
			      .text = allocate(MAX_PAYLOAD_SIZE + 1)};
	OPEN_DIRECTORY DIR *directory = opendir(SPOOL_DIR);
	bool is_sent =
		batch.address || fail(SPOOL_SERVICE " is damaged, until the next job with a policy writes it again");

	for (const char *name; is_sent && (name = next_name(directory));)
		is_sent = backlog_ignores(name) || add_file(&batch, name);
	is_sent = is_sent && flush(&batch);
	pool_empty(&batch.pool);
	return is_sent;
}

static bool has_work(void)
{
	return spool_has_work() && exists(PKGLIBEXECDIR "/krsi-send");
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
			if (send_all()) {
				pause = 0;
				continue;
			}
			if (!pause)
				alert("%s; records wait in " SPOOL_DIR, last_error());
			pause = pause < LONGEST_PAUSE / 2 ? 2 * pause + SECOND / 2 : LONGEST_PAUSE;
			/* Thousands of nodes must not come back at the same instant. */
			pause_for(pause / 2 + (int)(random_id() % (unsigned)(pause / 2)));
		}
	}
	return 0;
}
