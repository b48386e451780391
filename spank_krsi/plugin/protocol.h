/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the plugin talks to the prolog and epilog programs. It runs `PROGRAM STAGE ARGUMENTS...` with its
 * plugstack arguments, gives the rest in the environment, and reads lines of "WORD text". A line that
 * begins "krsi: " is for the log. After an upgrade an old plugin runs new programs, so this only grows.
 */
#pragma once

#define PROLOG_PROGRAM PKGLIBEXECDIR "/krsi-prolog"
#define EPILOG_PROGRAM PKGLIBEXECDIR "/krsi-epilog"

#define STAGE_CHOOSE "choose"	/* prolog program, on the submitting host */
#define STAGE_LAND "land"	/* prolog program */
#define STAGE_ABANDON "abandon" /* prolog program, after "land" died */
#define STAGE_STEP "step"	/* prolog program */
#define STAGE_SUMMARY "summary" /* epilog program */
#define STAGE_LEAVE "leave"	/* epilog program */
#define STAGE_UNLOAD "unload"	/* epilog program, which we start ourselves and don't wait for */
#define UNLOAD_OLD_ONLY "old"	/* its argument under keep_loaded */

#define ENV_JOB "KRSI_JOB"
#define ENV_UID "KRSI_UID"
#define ENV_CHOICE "KRSI_CHOICE"
#define ENV_TYPED_CHOICE "KRSI_TYPED_CHOICE" /* if it named files; the user can set or drop it */
#define ENV_WORKDIR "KRSI_WORKDIR"
#define ENV_NO_ACCOUNT "KRSI_NO_ACCOUNT"
#define ENV_IS_ROOTS "KRSI_IS_ROOTS"
#define ENV_STEP "KRSI_STEP"
#define ENV_ALIAS "KRSI_ALIAS"
#define ENV_NODE_INDEX "KRSI_NODE_INDEX"
#define ENV_COUNTS "KRSI_COUNTS"
#define ENV_GROUPS "KRSI_GROUPS"	   /* how many gids the job has, and then those, with commas between */
#define ENV_FROM_SALLOC "KRSI_FROM_SALLOC" /* a hint: the user can set or drop it */
#define ENV_ORDER "SLURM_KRSI_ORDER"	   /* in the step's environment too; see job/order.h */

/* With this set, the plugin makes sbatch print SAY_ARGUMENT lines and then SAY_NO_MORE_ARGUMENTS, and exit. */
#define ENV_PRINT_ARGUMENTS "KRSI_PRINT_ARGUMENTS"
#define SAY_ARGUMENT "ARGUMENT "
#define SAY_NO_MORE_ARGUMENTS "NO MORE ARGUMENTS"

#define SAY_LOG "krsi: "
#define SAY_DONE "DONE "	     /* the last line of a program that wasn't killed */
#define SAY_REFUSE "REFUSE "	     /* the submission or step, and why */
#define SAY_BAD_OPTION "BAD OPTION " /* beside SAY_REFUSE, if the choice names no policy */
#define SAY_DRAIN "DRAIN "	     /* the node, and why */
#define SAY_TELL "TELL "	     /* the user */
#define SAY_POLICY "POLICY "	     /* the job's profiles */
#define SAY_INHERIT "INHERIT "	     /* the choice for jobs that this one submits */
#define SAY_CHOICE "CHOICE "	     /* as the job is to carry it, if not as it was typed */
#define SAY_EDITS "EDITS "	     /* see edits.h */
#define SAY_ANSWER "ANSWER "	     /* to an order; the step then runs nothing */
#define SAY_COUNTS "COUNTS "	     /* to be handed back in ENV_COUNTS */
