/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The little of slurm.conf that we need. libslurm would tie every program to one release of Slurm. */
#pragma once

#include "policy/endpoint.h"

struct slurm_setting {
	const char *key, *value; /* the key in lower case */
};

typedef LIST(struct slurm_setting) slurm_settings;

struct slurm_conf {
	const char *path;
	bool found;
	const char *problem; /* why only a part of it, or none, could be read; a missing file is no problem */
	slurm_settings settings;
	strings node_lines, partition_lines;
};

/* From now on, the configuration is the copy of /etc/slurm that is in this directory, or in its etc/slurm. */
bool use_copy_of_config(const char *directory);
bool is_copy_of_config(void);
/* Where a file that the configuration names is to be read. */
const char *config_path(const char *path);

/* Reads $SLURM_CONF or the usual file. One that is missing or can't be read is empty, and not `found`. */
void slurm_conf_read(struct slurm_conf *conf);
/* Another of Slurm's files in that syntax, from the same directory. */
void slurm_conf_read_beside(struct slurm_conf *file, const struct slurm_conf *conf, const char *name);
/* For one that was not found: asks the controller for the settings, as a configless host's commands do. */
bool slurm_conf_fetch(struct slurm_conf *conf);

slurm_settings slurm_settings_of(const char *line);
const char *slurm_setting(slurm_settings settings, const char *key, const char *otherwise);
/* The last value of a key, in any letter case. It belongs to `conf`. */
const char *slurm_conf_get(const struct slurm_conf *conf, const char *key, const char *otherwise);
/* Whether a setting's comma-separated list has this word, in any letter case. */
bool slurm_conf_has(const struct slurm_conf *conf, const char *key, const char *word);
/* How long Slurm gives "Prolog" or "Epilog", in milliseconds; or 0, for as long as it takes. */
int64_t slurm_conf_script_time(const struct slurm_conf *conf, const char *script);
const char *slurm_conf_plugstack(const struct slurm_conf *conf);
/* munged's socket, or NULL for its default. */
const char *slurm_conf_munge_socket(const struct slurm_conf *conf);

struct slurm_daemon {
	const char *name, *address; /* the same, unless it has both */
	const char *ports_key;
	struct ports ports;
};

typedef LIST(struct slurm_daemon) slurm_daemons;

/* Each slurmctld and slurmdbd. */
slurm_daemons slurm_conf_daemons(const struct slurm_conf *conf);
