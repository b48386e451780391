/* The little of slurm.conf that we need. libslurm would tie every program to one release of Slurm. */
#pragma once

#include "util/json.h"

#define MAX_JOB_NODES 65536

struct slurm_setting {
	const char *key, *value; /* the key in lower case */
};

struct slurm_conf {
	const char *path;
	bool found;
	LIST(struct slurm_setting) settings;
	strings node_lines;
};

/* Reads $SLURM_CONF or the usual file. A missing one is empty. */
void slurm_conf_read(struct slurm_conf *conf);
const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *otherwise);
/* Whether a setting's comma-separated list has this word, in any letter case. */
bool slurm_conf_has(const struct slurm_conf *conf, const char *key, const char *word);
const char *slurm_conf_plugstack(const struct slurm_conf *conf);
/* munged's socket, or NULL for its default. */
const char *slurm_conf_munge_socket(const struct slurm_conf *conf);
/* Node name -> its NodeAddr or NodeHostname, for the nodes that have one. */
json_t *slurm_conf_node_addresses(const struct slurm_conf *conf);

/* Appends the names in a list such as "n[1-3,07],gpu5". */
bool hostlist_expand(const char *list, strings *names);
