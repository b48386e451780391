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
 * Appends to each request's `results`. It waits for DNS and the controller, each with a deadline. A name that doesn't
 * resolve in time is a warning, but fails a deny rule unless it is one of @slurm's. A malformed node list fails too.
 */
bool resolve_hosts(host_requests requests, struct job_facts *job, const struct slurm_conf *conf, strings *warnings);
