/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SPANK callbacks. They decide nothing: the prolog and epilog programs do. */
#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/edits.h"
#include "plugin/helper.h"
#include "plugin/protocol.h"
#include "plugin/submit.h"

SPANK_PLUGIN(krsi, 1)

static int plugin_count;
static char **plugin_arguments;
static char *choice;
static bool only_lists;

/* In slurmstepd. */
static struct helper admission;
static char *counts_at_start;
static bool is_refused, tasks_are_forked;
static uint32_t tasks_ended;

static void to_user(int length, const char *text)
{
	slurm_spank_log("krsi: %.*s", length, text);
}

static bool run(struct helper *helper, const char *program, const char *stage)
{
	bool ended = helper_run(helper, program, stage, plugin_count, plugin_arguments);

	helper_log(helper, SAY_LOG);
	return ended;
}

static int take_option(int value, const char *argument, int remote)
{
	(void)value;
	if (!remote && choice && argument && only_inherits(argument))
		return 0;
	free(choice);
	choice = strdup(argument ? argument : "");
	if (!choice)
		return -1;
	if (!remote && strcmp(choice, "list") == 0)
		list_choices(plugin_count, plugin_arguments);
	return 0;
}

/* sbatch waits for a script before it looks at our option. The C library gives constructors main()'s arguments. */
__attribute__((constructor)) static void read_command_line(int count, char **words)
{
	only_lists = (count == 2 && strcmp(words[1], "--krsi-policy=list") == 0) ||
		     (count == 3 && strcmp(words[1], "--krsi-policy") == 0 && strcmp(words[2], "list") == 0);
}

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
	static struct spank_option option = {
		"krsi-policy",
		"NAME",
		"Confine the job with these profiles or ./FILE.json; 'list' shows the choices",
		1,
		0,
		take_option};

	plugin_count = count;
	plugin_arguments = arguments;
	if (spank_context() == S_CTX_SLURMD)
		return 0;
	if (getenv(ENV_PRINT_ARGUMENTS) && spank_context() == S_CTX_ALLOCATOR) {
		for (int i = 0; i < count; i++)
			printf(SAY_ARGUMENT "%s\n", arguments[i]);
		puts(SAY_NO_MORE_ARGUMENTS);
		exit(0);
	}
	if (only_lists && spank_context() == S_CTX_ALLOCATOR)
		return take_option(0, "list", 0);
	return spank_option_register(spank, &option) == ESPANK_SUCCESS ? 0 : -1;
}

static uint32_t item(spank_t spank, spank_item_t which)
{
	uint32_t value = NO_VAL;

	spank_get_item(spank, which, &value);
	return value;
}

static void describe_job(spank_t spank, struct helper *helper)
{
	helper_pass(helper, "SLURM_CONF");
	helper_set_number(helper, ENV_JOB, item(spank, S_JOB_ID));
	helper_set_number(helper, ENV_UID, item(spank, S_JOB_UID));
}

static void describe_step(spank_t spank, struct helper *helper)
{
	uint32_t step = item(spank, S_JOB_STEPID);

	describe_job(spank, helper);
	helper_set_number(helper, ENV_NODE_INDEX, item(spank, S_JOB_NODEID));
	if (step == SLURM_BATCH_SCRIPT)
		helper_set(helper, ENV_STEP, "batch");
	else if (step == SLURM_EXTERN_CONT)
		helper_set(helper, ENV_STEP, "extern");
	else if (step == SLURM_INTERACTIVE_STEP)
		helper_set(helper, ENV_STEP, "interactive");
	else
		helper_set_number(helper, ENV_STEP, step);
}

static void describe_script(spank_t spank, struct helper *helper, int count, char **arguments)
{
	static const char *const passed[] = {"SLURMD_NODENAME",	    "SLURM_JOB_USER",	       "SLURM_JOB_ACCOUNT",
					     "SLURM_JOB_PARTITION", "SLURM_JOB_RESTART_COUNT", "SLURM_NODELIST",
					     "SLURM_JOB_NODELIST",  "SLURM_HET_JOB_ID",	       "SLURM_JOB_WORK_DIR",
					     "SLURM_JOB_QOS",	    "SLURM_JOB_RESERVATION"};

	/* slurm_spank_init() is not called here. */
	plugin_count = count;
	plugin_arguments = arguments;
	describe_job(spank, helper);
	for (size_t i = 0; i < sizeof(passed) / sizeof(*passed); i++)
		helper_pass(helper, passed[i]);
}

/* Failing here drains the node, so only the node's own faults do. */
int slurm_spank_job_prolog(spank_t spank, int count, char **arguments)
{
	HELPER(helper);

	describe_script(spank, &helper, count, arguments);
	helper_set(&helper, ENV_CHOICE, getenv("SPANK_" OPTION_VARIABLE));
	helper_set(&helper, ENV_TYPED_CHOICE, getenv("SPANK_" ENV_TYPED_CHOICE));
	helper_set(&helper, ENV_FROM_SALLOC, getenv("SPANK_" ENV_FROM_SALLOC));
	/* A program that dies on this job, but runs with no job, is no fault of the node's. */
	if (!run(&helper, PROLOG_PROGRAM, STAGE_LAND) && !run(&helper, PROLOG_PROGRAM, STAGE_ABANDON)) {
		helper_free(&helper);
		return run(&helper, PROLOG_PROGRAM, STAGE_CHOOSE) ? 0 : -1;
	}
	helper_log(&helper, SAY_DRAIN);
	return helper_said(&helper, SAY_DRAIN) ? -1 : 0;
}

int slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
	HELPER(helper);

	describe_script(spank, &helper, count, arguments);
	run(&helper, EPILOG_PROGRAM, STAGE_LEAVE);
	return 0;
}

/* slurmstepd runs --task-epilog even for a refused task. Its child can't, if it can't become the user. */
static void drop_cap_setuid(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (!tasks_are_forked || syscall(SYS_capget, &header, sets) < 0)
		return;
	sets[0].effective &= ~(1U << CAP_SETUID);
	sets[0].permitted &= ~(1U << CAP_SETUID);
	if (syscall(SYS_capset, &header, sets) < 0)
		_exit(1);
}

static void export_answer(spank_t spank, const char *word, const char *name)
{
	char *value = helper_answer(&admission, word);

	if (value)
		spank_setenv(spank, name, value, 1);
	else
		spank_unsetenv(spank, name);
	free(value);
}

/* Only a batch step has array ids that the user didn't supply. */
static void describe_alias(spank_t spank, struct helper *helper)
{
	uint32_t array = item(spank, S_JOB_ARRAY_ID), task = item(spank, S_JOB_ARRAY_TASK_ID);
	char alias[32];

	if (item(spank, S_JOB_STEPID) == SLURM_BATCH_SCRIPT && array && array != NO_VAL && task != NO_VAL) {
		snprintf(alias, sizeof(alias), "%u_%u", array, task);
		helper_set(helper, ENV_ALIAS, alias);
	}
}

/* These come from the controller, whose name service may know more than the node's. */
static void describe_groups(spank_t spank, struct helper *helper)
{
	gid_t *groups = NULL;
	char *text = NULL;
	int count = 0;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return;
	spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count);
	fprintf(stream, "%d,%u", count + 1, item(spank, S_JOB_GID));
	for (int i = 0; i < count; i++)
		fprintf(stream, ",%u", groups[i]);
	if (fclose(stream) == 0)
		helper_set(helper, ENV_GROUPS, text);
	free(text);
}

static void describe_order(spank_t spank, struct helper *helper)
{
	char order[8192];

	if (item(spank, S_JOB_STEPID) <= SLURM_MAX_NORMAL_STEP_ID &&
	    spank_getenv(spank, ENV_ORDER, order, sizeof(order)) == ESPANK_SUCCESS)
		helper_set(helper, ENV_ORDER, order);
}

/* Failing a batch step here would drain the node, and no user would see why. The refusal waits. */
int slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
	if (spank_context() == S_CTX_ALLOCATOR || spank_context() == S_CTX_LOCAL)
		prepare_submission(spank, choice, count, arguments);
	if (spank_context() != S_CTX_REMOTE)
		return 0;
	describe_step(spank, &admission);
	describe_groups(spank, &admission);
	describe_alias(spank, &admission);
	describe_order(spank, &admission);
	helper_set(&admission, ENV_CHOICE, choice);
	/* A second try is safe, and outlasts a stray kill or an upgrade. */
	for (int attempt = 0; attempt < 2 && (is_refused = !run(&admission, PROLOG_PROGRAM, STAGE_STEP)); attempt++)
		continue;
	is_refused = is_refused || helper_said(&admission, SAY_REFUSE) || helper_said(&admission, SAY_ANSWER);
	helper_free(&admission);
	if (item(spank, S_JOB_STEPID) == SLURM_EXTERN_CONT)
		return is_refused ? -1 : 0;
	if (is_refused)
		pthread_atfork(NULL, NULL, drop_cap_setuid);
	counts_at_start = helper_answer(&admission, SAY_COUNTS);
	export_answer(spank, SAY_POLICY, POLICY_VARIABLE);
	export_answer(spank, SAY_INHERIT, "SLURM_SPANK_" OPTION_VARIABLE);
	return 0;
}

/* The first callback whose messages reach the user. */
int slurm_spank_user_init(spank_t spank, int count, char **arguments)
{
	(void)spank, (void)count, (void)arguments;
	helper_each(&admission, SAY_TELL, to_user);
	helper_each(&admission, SAY_ANSWER, to_user);
	helper_log(&admission, SAY_REFUSE);
	if (is_refused && !helper_said(&admission, SAY_REFUSE) && !helper_said(&admission, SAY_ANSWER))
		slurm_error("krsi: this step is refused, because " PROLOG_PROGRAM " did not finish; see slurmd's log");
	return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int count, char **arguments)
{
	(void)spank, (void)count, (void)arguments;
	tasks_are_forked = true;
	return 0;
}

/* Slurm would go on to blame setreuid(), which a refused job's binding denies. */
int slurm_spank_task_init_privileged(spank_t spank, int count, char **arguments)
{
	(void)spank, (void)count, (void)arguments;
	if (!is_refused)
		return 0;
	sleep(1); /* or slurmstepd complains that it couldn't release the task */
	_exit(!helper_said(&admission, SAY_ANSWER));
}

static char **list_variables(void *spank)
{
	char **list = NULL;

	spank_get_item(spank, S_JOB_ENV, &list);
	return list;
}

static bool put_variable(void *spank, const char *name, const char *value)
{
	return (value ? spank_setenv(spank, name, value, 1) : spank_unsetenv(spank, name)) == ESPANK_SUCCESS;
}

/* Failing here gives a non-zero exit on every release, and drains nothing. */
int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
	char *edits = helper_answer(&admission, SAY_EDITS);
	bool is_ready = !helper_said(&admission, SAY_EDITS) ||
			(edits && edits_apply(edits, &(struct task_variables){list_variables, put_variable, spank}));

	(void)count, (void)arguments;
	free(edits);
	if (!is_ready)
		slurm_error("krsi: can't give this task the environment and scratch directory of its policy");
	return is_ready ? 0 : -1;
}

int slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
	(void)count, (void)arguments;
	if (counts_at_start && !is_refused && ++tasks_ended == item(spank, S_JOB_LOCAL_TASK_COUNT)) {
		HELPER(helper);

		describe_step(spank, &helper);
		helper_set(&helper, ENV_COUNTS, counts_at_start);
		helper_run(&helper, EPILOG_PROGRAM, STAGE_SUMMARY, 0, NULL);
		helper_each(&helper, SAY_TELL, to_user);
	}
	return 0;
}
