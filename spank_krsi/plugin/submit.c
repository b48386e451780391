/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/submit.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/choice_file.h"
#include "plugin/helper.h"
#include "plugin/protocol.h"

#define INHERITED_VARIABLE "SLURM_SPANK_" OPTION_VARIABLE
#define EXIT_BAD_OPTION 255 /* as Slurm's commands have it */

static void to_terminal(int length, const char *text)
{
	printf("%.*s\n", length, text);
}

void list_choices(int count, char **arguments)
{
	HELPER(helper);
	bool listed;

	helper_pass(&helper, "SLURM_CONF");
	helper_set(&helper, ENV_CHOICE, "list");
	listed = helper_run(&helper, PROLOG_PROGRAM, STAGE_CHOOSE, count, arguments);
	helper_log(&helper, SAY_LOG);
	helper_each(&helper, SAY_TELL, to_terminal);
	exit(!listed);
}

/* For the caller to free(); NULL if it is empty or can't be read. */
static char *read_whole(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;

	if (file && getdelim(&text, &(size_t){0}, 0, file) <= 0) {
		free(text);
		text = NULL;
	}
	if (file)
		fclose(file);
	return text;
}

/* No program is run for this, since the job's policy may not let one. */
static void inherit_choice(spank_t spank)
{
	char *cgroup = access(CHOICES_DIR, X_OK) == 0 ? read_whole("/proc/self/cgroup") : NULL,
	     *step = cgroup ? strstr(cgroup, "/step_") : NULL, *choice = NULL, path[PATH_MAX];

	if (step)
		*step = 0;
	if (step && choice_file(cgroup, path, sizeof(path)) && (choice = read_whole(path)))
		spank_job_control_setenv(spank, OPTION_VARIABLE, choice, 1);
	free(choice);
	free(cgroup);
}

/* SPANK shows us no option but our own, so this asks as a cli_filter plugin does. Where it can't, the node decides. */
static void describe_options(struct helper *helper)
{
	bool (*is_set)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_isset");
	char *(*get)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_get");
	void *options = dlsym(RTLD_DEFAULT, "opt");
	char directory[PATH_MAX];
	const char *chosen;

	if (!is_set || !get || !options)
		return;
	/* A step has its job's account and directory. */
	if (spank_context() == S_CTX_LOCAL &&
	    (is_set(options, "jobid") || getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID")))
		return;
	helper_set(helper, ENV_NO_ACCOUNT, is_set(options, "account") ? NULL : "1");
	helper_set(helper, ENV_IS_ROOTS, getuid() || is_set(options, "uid") ? NULL : "1");
	chosen = is_set(options, "chdir") ? get(options, "chdir") : getcwd(directory, sizeof(directory));
	helper_set(helper, ENV_WORKDIR, chosen && *chosen == '/' ? chosen : NULL);
}

static void check_choice(spank_t spank, const char *choice, int count, char **arguments)
{
	HELPER(helper);
	char *carried;

	helper_pass(&helper, "SLURM_CONF");
	helper_pass(&helper, "HOME");
	helper_set(&helper, ENV_CHOICE, choice);
	describe_options(&helper);
	/* If the program can't run, the node still checks. */
	helper_run(&helper, PROLOG_PROGRAM, STAGE_CHOOSE, count, arguments);
	helper_log(&helper, SAY_REFUSE);
	if (helper_said(&helper, SAY_REFUSE))
		exit(helper_said(&helper, SAY_BAD_OPTION) ? EXIT_BAD_OPTION : EXIT_FAILURE);
	if (!(carried = helper_answer(&helper, SAY_CHOICE)))
		return;
	spank_job_control_setenv(spank, OPTION_VARIABLE, carried, 1);
	spank_job_control_setenv(spank, ENV_TYPED_CHOICE, choice, 1);
	/* For salloc's shell, whose commands must not read the files again. */
	setenv(INHERITED_VARIABLE, carried, 1);
	free(carried);
}

static bool has_inherited;

bool only_inherits(const char *value)
{
	const char *inherited = getenv(INHERITED_VARIABLE);

	/* The same value a second time is from the command line. */
	if (has_inherited || strcmp(program_invocation_short_name, "sbatch") != 0 || !getenv("SLURM_JOB_ID") ||
	    !inherited || strcmp(inherited, value) != 0)
		return false;
	return has_inherited = true;
}

void prepare_submission(spank_t spank, const char *choice, int count, char **arguments)
{
	const char *inherited = getenv(INHERITED_VARIABLE);

	if (strcmp(program_invocation_short_name, "salloc") == 0)
		spank_job_control_setenv(spank, ENV_FROM_SALLOC, "1", 1);
	if (has_inherited) {
		spank_job_control_setenv(spank, OPTION_VARIABLE, choice, 1);
		setenv(OPTION_VARIABLE, choice, 1);
		has_inherited = false;
	}
	if (!choice)
		inherit_choice(spank);
	else if (!getenv(POLICY_VARIABLE) || !inherited || strcmp(inherited, choice) != 0)
		check_choice(spank, choice, count, arguments);
}
