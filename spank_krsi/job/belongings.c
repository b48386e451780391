/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/belongings.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/choice_file.h"
#include "state.h"
#include "util/files.h"
#include "util/subprocess.h"

#define REMOVAL_TIMEOUT (20LL * SECOND)

static const char *path_for(const struct job *job)
{
	char *path = allocate(PATH_MAX);

	return job->kind == JOB_SLURM && job->cgroup && choice_file(job->cgroup, path, PATH_MAX) ? path : NULL;
}

void job_publish_choice(const struct job *job)
{
	const char *path = path_for(job);

	if (path && job->choice && make_trusted_directory(CHOICES_DIR, 0711) &&
	    replace_file(path, job->choice, strlen(job->choice), 0600)) {
		CLOSED int file = open(path, O_RDONLY | O_CLOEXEC);

		let_user_read(file, (uint32_t)job->uid);
	} else {
		job_withdraw_choice(job);
	}
}

void job_withdraw_choice(const struct job *job)
{
	const char *path = path_for(job);

	if (path)
		unlink(path);
}

/* The user can stop or trace the remover, so it is a child of the process that we wait for. */
static bool remove_as_user(const void *argument)
{
	static const char script[] =
		"find \"$0\" -xdev -type d ! -perm -700 -exec chmod u+rwx {} ';'; rm -rf --one-file-system \"$0\"";
	const struct job *job = argument;
	pid_t remover = fork();

	if (remover != 0)
		return waitpid(remover, NULL, 0) >= 0 || fail("%m");
	close(STDOUT_FILENO);
	if (setgroups(0, NULL) == 0 && setgid(KRSI_NOBODY_UID) == 0 && setuid((uid_t)job->uid) == 0 && chdir("/") == 0)
		execle("/bin/sh", "sh", "-c", script, job->scratch, NULL, (char *[]){"PATH=/usr/bin:/bin", NULL});
	_exit(1);
}

void job_remove_scratch(const struct job *job)
{
	/* An empty one needs no process. */
	if (job->scratch && job->uid > 0 && rmdir(job->scratch) < 0 && errno != ENOENT)
		subprocess_run(remove_as_user, job, REMOVAL_TIMEOUT);
}
