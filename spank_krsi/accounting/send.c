/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-send: empties the spool into the accounting service, however long that takes, and exits. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/batch.h"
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
struct load {
	struct batch batch;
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

static bool flush(struct load *load)
{
	SCOPED_POOL;

	if (!batch_send(&load->batch))
		return false;
	FOR_EACH(file, load->finished)
		if (!(file->is_damaged ? set_aside : remove_sent)(file->path))
			return false;
	pool_empty(&load->pool);
	*load = (struct load){.batch = load->batch};
	return true;
}

static bool add_records(struct load *load, struct record_file *file)
{
	for (;;) {
		SCOPED_POOL;
		json_t *record = record_file_next(file);

		if (!record)
			return true;
		file->is_damaged |= !batch_add(&load->batch, record);
		if (batch_is_full(&load->batch) && !flush(load))
			return false;
	}
}

static void finish_file(struct load *load, const char *name, bool is_damaged)
{
	USING_POOL(&load->pool);

	APPEND(load->finished, {format(SPOOL_DIR "/%s", name), is_damaged});
}

static bool add_file(struct load *load, const char *name)
{
	SCOPED_POOL;
	CLOSED int descriptor = open(format(SPOOL_DIR "/%s", name), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	long long size = backlog_size_of(name);
	struct record_file file;
	struct stat status;

	if (descriptor < 0 || fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode)) {
		finish_file(load, name, exists(format(SPOOL_DIR "/%s", name)));
		return true;
	}
	file = record_file_begin(descriptor, LONGEST_RECORD);
	if (!add_records(load, &file))
		return false;
	finish_file(load, name,
		    file.is_damaged || file.has_failed || !file.position ||
			    (size < 0 ? record_file_is_cut_short(&file) : size != status.st_size));
	return load->finished.count < MAX_FILES_IN_BATCH || flush(load);
}

static bool send_all(void)
{
	SCOPED_POOL;
	struct load load = {.batch = batch_begin(get_text(read_state(SPOOL_SERVICE), "address"))};
	OPEN_DIRECTORY DIR *directory = opendir(SPOOL_DIR);
	bool is_sent = load.batch.address ||
		       fail(SPOOL_SERVICE " is damaged, until the next job with a policy writes it again");

	for (const char *name; is_sent && (name = next_name(directory));)
		is_sent = backlog_ignores(name) || add_file(&load, name);
	is_sent = is_sent && flush(&load);
	pool_empty(&load.pool);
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
