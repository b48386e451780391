#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/local.h"
#include "enforce/binding.h"
#include "enforce/cgroup.h"
#include "job/leave.h"
#include "job/step.h"
#include "util/files.h"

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

/* The cgroup is beneath our own, so our limits still apply. The lock lasts until we, or the child, exec or die. */
static bool bind_new_cgroup(struct job *job, const struct build *build, uint32_t slot, void *context)
{
	const char *own = own_cgroup();

	(void)context;
	if (!own || lock_file(job_file(job, RUNNER_LOCK), true) < 0)
		return false;
	job->cgroup = format("%s/krsi-%s", own, job->run);
	return job_save(job) && (mkdir(job->cgroup, 0755) == 0 || fail("can't make the cgroup %s: %m", job->cgroup)) &&
	       binding_add_cgroup(build, slot, cgroup_id(job->cgroup));
}

static bool become_confined(const struct job *job, const struct job_facts *facts)
{
	CLOSED int members = open(format("%s/cgroup.procs", job->cgroup), O_WRONLY | O_CLOEXEC);
	OPEN_BUILD struct build build;
	uint32_t slot = build_open(&build, job->build) ? binding_find(&build, (uint64_t)job->binding) : 0;

	if (!write_all(members, "0", 1) || initgroups(facts->user, facts->gid) < 0 || setgid(facts->gid) < 0 ||
	    setuid(facts->uid) < 0)
		return fail("can't become %s in %s: %m", facts->user, job->cgroup);
	if (!slot || !build_slot(&build, slot)->head.tasks)
		return fail("the policy didn't take hold; is this shell already in a confined job?");
	return (setenv("HOME", facts->home, 1) == 0 && setenv("USER", facts->user, 1) == 0 &&
		setenv("LOGNAME", facts->user, 1) == 0 &&
		setenv("SLURM_KRSI_POLICY", profile_names(job->profiles), 1) == 0) ||
	       fail("%m");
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
	struct landing landing = {.node = &node, .kind = JOB_COMMAND, .bind = bind_new_cgroup};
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
	if (!need_root("run") || !(user || fail("say whom to run it as, with --user NAME")) ||
	    !set_confined_user(&landing.facts, user) || !node_configure_from_file(&node) ||
	    !land_locally(&landing, operands.items[0], &job))
		return give_up();
	status = run_command(&job, &landing.facts, (char *const *)operands.items + 1);
	lines = summary_lines(&job, NULL, (struct counts){0}, true);
	FOR_EACH(line, lines)
		complain("%s", *line);
	if (!job_leave(job.directory, job.keep_loaded))
		give_up();
	return status;
}
