/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Host names and @ groups, as addresses. */
#pragma once

#include "policy/endpoint.h"
#include "site/site.h"

struct host_request {
	struct endpoint_text endpoint;
	const struct rule *rule;
	endpoints *results;
};

typedef LIST(struct host_request) host_requests;

/*
 * Appends to each request's `results`. It waits for DNS and squeue, each with a deadline. A name that doesn't
 * resolve in time fails a deny rule, and is a warning in any other. A malformed node list fails too.
 */
bool resolve_hosts(host_requests requests, const struct job_facts *job, const struct slurm_conf *conf,
		   strings *warnings);
