/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hosts of a job, by the names and addresses that Slurm has for them. */
#pragma once

#include "policy/variables.h"
#include "site/slurm_conf.h"

struct job_host {
	const char *address; /* by which Slurm reaches it; perhaps a name */
	strings other_names; /* by which programs may, if they resolve */
	bool is_submit_host; /* where salloc, and so perhaps mpirun, runs */
};

typedef LIST(struct job_host) job_hosts;

/*
 * It asks the controller, with a deadline, only what slurm.conf can't say: of a heterogeneous job, a cloud or dynamic
 * node, or salloc. What it can't learn is a warning. It fails on a malformed node list.
 */
bool find_job_hosts(struct job_facts *job, const struct slurm_conf *conf, job_hosts *hosts, strings *warnings);
