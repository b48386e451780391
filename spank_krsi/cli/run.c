/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/local.h"
#include "job/runner.h"
#include "job/step.h"
#include "plugin/edits.h"

/* As a shell has them. */
#define CANNOT_RUN 126
#define NOT_FOUND 127
#define SIGNALLED 128

static volatile pid_t child;

static void pass_on(int signal)
{
	if (child > 0)
		kill(child, signal);
}

static char **list_variables(void *unused)
{
	(void)unused;
	return environ;
}

static bool put_variable(void *unused, const char *name, const char *value)
{
	(void)unused;
	return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

static bool become_confined(const struct job *job, const struct job_facts *facts)
{
	if (initgroups(facts->user, facts->gid) < 0)
		return fail("can't take the groups of %s: %m", facts->user);
	if (!runner_become_user(job, facts))
		return false;
	return (setenv("HOME", facts->home, 1) == 0 && setenv("USER", facts->user, 1) == 0 &&
		setenv("LOGNAME", facts->user, 1) == 0 &&
		setenv("SLURM_KRSI_POLICY", selection_names(job->profiles), 1) == 0 &&
		edits_apply(job->edits ?: "", &(struct task_variables){list_variables, put_variable, NULL})) ||
	       fail("can't give the command the environment and scratch directory of its policy");
}

static int run_command(const struct job *job, const struct job_facts *facts, char *const *command)
{
	int status;

	child = fork();
	if (child == 0) {
		if (!become_confined(job, facts))
			_exit(give_up());
		execvp(command[0], command);
		status = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
		complain("can't run %s: %m", command[0]);
		_exit(status);
	}
	/* A terminal sends these two to the command itself. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTERM, pass_on);
	signal(SIGHUP, pass_on);
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		set_error("can't run %s: %m", command[0]);
		return give_up();
	}
	child = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

int command_run(const char *about, int count, char **arguments)
{
	struct node node;
	struct landing landing = {.node = &node, .kind = JOB_COMMAND, .bind = runner_bind, .context = &(int){-1}};
	const char *user = NULL;
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Run it as this user (required)", .value = &user},
		{"account", 'A', "NAME", "The value of ${account}", .value = &landing.facts.account},
		{0},
	};
	strings operands =
		parse_options(&(struct usage){"krsi run", "PROFILE --user NAME -- COMMAND...", about, 2, UNLIMITED},
			      options, count, arguments);
	struct job job;
	strings lines;
	int status;

	signal(SIGCHLD, SIG_DFL);
	landing.facts.workdir = current_directory();
	if (!need_root("run") || !(user || fail("say whom to run it as, with --user NAME")) ||
	    !set_confined_user(&landing.facts, user) || !node_configure_from_file(&node) ||
	    !land_locally(&landing, operands.items[0], &job))
		return give_up();
	status = run_command(&job, &landing.facts, (char *const *)operands.items + 1);
	lines = summary_lines(&job, NULL, (struct counts){0}, true);
	FOR_EACH(line, lines)
		complain("%s", *line);
	if (!leave_locally(&job))
		give_up();
	return status;
}
