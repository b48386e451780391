/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The little of slurm.conf that we need. libslurm would tie every program to one release of Slurm. */
#pragma once

#include "util/json.h"

struct slurm_setting {
	const char *key, *value; /* the key in lower case */
};

struct slurm_conf {
	const char *path;
	bool found;
	LIST(struct slurm_setting) settings;
	strings node_lines;
};

/* Reads $SLURM_CONF or the usual file. One that is missing or can't be read is empty, and not `found`. */
void slurm_conf_read(struct slurm_conf *conf);
/* The last value of a key, in any letter case. It belongs to `conf`. */
const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *otherwise);
/* Whether a setting's comma-separated list has this word, in any letter case. */
bool slurm_conf_has(const struct slurm_conf *conf, const char *key, const char *word);
const char *slurm_conf_plugstack(const struct slurm_conf *conf);
/* munged's socket, or NULL for its default. */
const char *slurm_conf_munge_socket(const struct slurm_conf *conf);
/* Node name -> its NodeAddr or NodeHostname, for the nodes that have one. */
json_t *slurm_conf_node_addresses(const struct slurm_conf *conf);
