/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all the jobs on a node share: Slurm's configuration, and the site's. */
#pragma once

#include "records/job.h"
#include "site/site.h"

struct node {
	struct slurm_conf conf;
	struct site site;
	const char *complaint; /* why the site's line is not the one in force */
	const char *doubt;     /* why the site's configuration could not be found at all */
};

/*
 * From the plugin's arguments. A malformed line gives way to the last good one; with none, this fails. Before reading
 * profiles, call node_check_library().
 */
bool node_configure(struct node *node, strings arguments);
/* Sets the library's `problem`. It waits for policy_dir's file system. */
void node_check_library(struct node *node);
/* Keeps the line, unless it was malformed, as the last good one. */
void node_remember_line(const struct node *node, bool has_checked_library);

/* Both of the first two, from plugstack.conf, for commands. Without a line, the defaults apply. */
bool node_configure_from_file(struct node *node);
/* After that, if it found no slurm.conf: asks Slurm's own commands, which fetch it from the controller. */
bool node_configure_from_slurm(struct node *node);

const char *node_name(void);
