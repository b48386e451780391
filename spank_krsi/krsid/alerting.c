/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "krsid/alerting.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job/node.h"
#include "records/alerts.h"
#include "records/syslog.h"
#include "util/clock.h"
#include "util/files.h"

#define COMMAND_TIMEOUT (60LL * SECOND)

static const char *path_of(const char *name)
{
	return format(ALERTS_DIR "/%s", name);
}

static void end_alert(const char *name, const char *result, const char *problem)
{
	json_t *results = read_state(ALERT_RESULTS) ?: json_object();

	/* There was no command to run. */
	if (unlink(path_of(name)) < 0)
		return;
	if (problem)
		alert("alert_command, for %s: %s", name, problem);
	add_number(results, result, 1);
	write_state(ALERT_RESULTS, results, 0644);
}

static void reap(struct alerting *alerting)
{
	int status;

	for (struct alert_run *run = alerting->running; run < alerting->running + MAX_ALERT_COMMANDS; run++) {
		if (!run->pid)
			continue;
		if (waitpid(run->pid, &status, WNOHANG) == run->pid) {
			end_alert(run->name, status ? "failed" : "ok",
				  !status	      ? NULL
				  : WIFEXITED(status) ? format("it exited with %d", WEXITSTATUS(status))
						      : format("signal %d ended it", WTERMSIG(status)));
			run->pid = 0;
		} else if (!time_left(run->deadline)) {
			kill(-run->pid, SIGKILL);
			end_alert(run->name, "timed_out",
				  format("it was killed after %lld s", COMMAND_TIMEOUT / SECOND));
			run->pid = 0;
		}
	}
	/* Those that were killed may take any time to go. */
	for (siginfo_t child = {0}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid;
	     child.si_pid = 0) {
		for (const struct alert_run *run = alerting->running; run < alerting->running + MAX_ALERT_COMMANDS;
		     run++)
			if (run->pid == child.si_pid)
				return;
		waitpid(child.si_pid, NULL, 0);
	}
}

/* One user's alerts take one place, so that they delay no other's for long. */
static bool must_wait(const struct alerting *alerting, const char *name)
{
	for (int i = 0; i < MAX_ALERT_COMMANDS; i++)
		if (alerting->running[i].pid && alerts_share_user(name, alerting->running[i].name))
			return true;
	for (int i = 0; i < ALERT_QUIET_SECONDS; i++)
		if (time_left(alerting->recent[i].deadline) && same(name, alerting->recent[i].name))
			return true;
	return false;
}

static size_t turns_of_user(const struct alerting *alerting, const char *name)
{
	size_t turns = 0;

	for (int i = 0; i < ALERT_QUIET_SECONDS; i++)
		turns += time_left(alerting->recent[i].deadline) && alerts_share_user(name, alerting->recent[i].name);
	return turns;
}

/* The oldest, of the users who have lately had fewest. */
static const char *choose_next(const struct alerting *alerting)
{
	strings names = list_directory(ALERTS_DIR);
	size_t fewest = SIZE_MAX;
	const char *next = NULL;
	time_t oldest = 0;

	FOR_EACH(name, names) {
		size_t turns = turns_of_user(alerting, *name);
		struct stat status;

		if (!must_wait(alerting, *name) && stat(path_of(*name), &status) == 0 &&
		    (turns < fewest || (turns == fewest && status.st_mtime < oldest)))
			next = *name, fewest = turns, oldest = status.st_mtime;
	}
	return next;
}

/* In the child, since the site's files may be on a server that doesn't answer. */
static int run_command(const char *name)
{
	int event = open(path_of(name), O_RDONLY);
	struct node node;

	if (event < 0 || dup2(event, STDIN_FILENO) < 0 || chdir("/") < 0)
		return 1;
	close_descriptors_from(STDERR_FILENO + 1);
	if (node_configure_from_file(&node)) {
		if (!node.site.alert_command)
			return unlink(path_of(name)) < 0;
		if (check_trusted(node.site.alert_command)) {
			execl(node.site.alert_command, node.site.alert_command, NULL);
			set_error("can't run %s: %m", node.site.alert_command);
		}
	}
	alert("alert_command: %s", last_error());
	return 1;
}

void alerting_tend(struct alerting *alerting)
{
	struct alert_run *run = alerting->running, *recent;
	const char *name;

	reap(alerting);
	while (run < alerting->running + MAX_ALERT_COMMANDS && run->pid)
		run++;
	if (run == alerting->running + MAX_ALERT_COMMANDS || time_left(alerting->next_start) ||
	    !(name = choose_next(alerting)))
		return;
	alerting->next_start = deadline_in(SECOND);
	if ((run->pid = fork()) == 0) {
		setpgid(0, 0);
		_exit(run_command(name));
	}
	if (run->pid < 0) {
		run->pid = 0;
		return;
	}
	setpgid(run->pid, run->pid);
	snprintf(run->name, sizeof(run->name), "%s", name);
	run->deadline = deadline_in(COMMAND_TIMEOUT);
	*(recent = &alerting->recent[alerting->started++ % ALERT_QUIET_SECONDS]) = *run;
	recent->deadline = deadline_in((int64_t)ALERT_QUIET_SECONDS * SECOND);
}

void alerting_stop(struct alerting *alerting)
{
	for (int i = 0; i < MAX_ALERT_COMMANDS; i++)
		if (alerting->running[i].pid)
			kill(-alerting->running[i].pid, SIGKILL);
}
