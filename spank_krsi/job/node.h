/* What all the jobs on a node share: the lock, the site's configuration and running totals. */
#pragma once

#include "policy/site.h"
#include "records/job.h"

#define TOTALS_FILE RUN_DIR "/totals.json"

struct node {
	struct slurm_conf conf;
	struct site site;
	const char *complaint; /* why the site's line is not the one in force */
};

/* Every change to job records and to the kernel is made under this. Returns a descriptor, or -1. */
int node_lock(void);

/* From the plugin's arguments. A malformed line gives way to the last good one; with none, this fails. */
bool node_configure(struct node *node, strings arguments, bool remember);
/* The same from plugstack.conf, for commands. Without a line, the defaults apply. */
bool node_configure_from_file(struct node *node);
const char *node_name(void);

/* Adds counts by rule to those of the node since it started. */
void totals_add(json_t *totals, const json_t *rules, json_int_t undetailed);
json_t *totals_read(void);
