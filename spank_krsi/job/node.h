/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all the jobs on a node share: Slurm's configuration, and the site's. */
#pragma once

#include "records/job.h"
#include "site/site.h"

struct node {
	struct slurm_conf conf;
	struct site site;
	const char *complaint; /* why the site's line is not the one in force */
};

/* From the plugin's arguments. A malformed line gives way to the last good one; with none, this fails. */
bool node_configure(struct node *node, strings arguments, bool remember);
/* The same from plugstack.conf, for commands. Without a line, the defaults apply. */
bool node_configure_from_file(struct node *node);
const char *node_name(void);
