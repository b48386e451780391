/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What accept, and connect's peer, need to know of the hosts around a job. */
#pragma once

#include "compile/hosts.h"

#define HOST_KINDS 5

struct neighbours {
	bool vouches;		     /* the job needs other hosts told who connects to them from here */
	uint32_t job;		     /* a number that is the same on each of its nodes, or 0 */
	uid_t slurm_uid;	     /* (uid_t)-1 if it is not known */
	endpoints hosts[HOST_KINDS]; /* by their bit in enum krsi_host */
};

/* Finds only the hosts that the profile's rules ask about. It waits, warns and fails as resolve_hosts() does. */
bool find_neighbours(struct neighbours *neighbours, const struct profile *profile, struct job_facts *job,
		     const struct slurm_conf *conf, strings *warnings);
/* For a host that only vouches: to the facts' trusted hosts, and their nodes. */
bool find_trusting_hosts(struct neighbours *neighbours, struct job_facts *facts, const struct slurm_conf *conf,
			 strings *warnings);
