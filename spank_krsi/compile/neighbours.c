/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/neighbours.h"

#include "site/nodes.h"

static void ask_for(host_requests *requests, struct neighbours *neighbours, enum krsi_host kind,
		    struct endpoint_text endpoint)
{
	static const struct rule rule = {.id = "peer", .origin = "built in"};

	endpoint.ports = ALL_PORTS;
	APPEND(*requests, {endpoint, &rule, &neighbours->hosts[__builtin_ctz(kind)]});
}

static bool ask_for_own_and_trusted(host_requests *requests, struct neighbours *neighbours, strings trusted)
{
	struct endpoint_text endpoint;

	ask_for(requests, neighbours, KRSI_OWN_HOST, (struct endpoint_text){.kind = NAMES_LOOPBACK});
	ask_for(requests, neighbours, KRSI_OWN_HOST, (struct endpoint_text){.kind = NAMES_OWN_ADDRESSES});
	FOR_EACH(host, trusted) {
		if (!endpoint_parse(*host, &endpoint))
			return false;
		ask_for(requests, neighbours, KRSI_TRUSTED_HOST, endpoint);
	}
	return true;
}

static bool describe_callers(struct neighbours *neighbours, struct job_facts *job, const struct slurm_conf *conf,
			     strings *warnings)
{
	const char *slurm_user = slurm_conf_get(conf, "SlurmUser", "root");
	job_hosts hosts = {0};
	size_t nodes = 0;

	if (!find_job_hosts(job, conf, &hosts, warnings))
		return false;
	FOR_EACH(host, hosts)
		nodes += !host->is_submit_host;
	neighbours->vouches = nodes > 1;
	neighbours->slurm_uid = job->is_sample ? 0 : uid_named(slurm_user);
	if (neighbours->slurm_uid == (uid_t)-1)
		APPEND(*warnings,
		       format("can't look up SlurmUser %s, so slurmctld may not reach the job's srun", slurm_user));
	return true;
}

bool find_neighbours(struct neighbours *neighbours, const struct profile *profile, struct job_facts *job,
		     const struct slurm_conf *conf, strings *warnings)
{
	bool accepts = false, connects = false;
	host_requests requests = {0};
	uint64_t id = job->id;

	FOR_EACH(rule, profile->rules) {
		accepts |= (rule->ops & KRSI_OP_BIT(ACCEPT)) != 0;
		connects |= (rule->ops & KRSI_OP_BIT(CONNECT)) && rule->values[SELECTOR_PEER].count;
	}
	if (job->het_id)
		parse_number(job->het_id, UINT32_MAX, &id);
	*neighbours = (struct neighbours){.job = job->node_list && id <= UINT32_MAX ? (uint32_t)id : 0};
	if (!accepts && !connects)
		return true;
	if (connects)
		ask_for(&requests, neighbours, KRSI_JOB_HOST, (struct endpoint_text){.kind = NAMES_JOB_NODES});
	if (accepts) {
		ask_for(&requests, neighbours, KRSI_JOB_NODE, (struct endpoint_text){.kind = NAMES_ALLOCATION});
		ask_for(&requests, neighbours, KRSI_SLURM_HOST, (struct endpoint_text){.kind = NAMES_SLURM});
	}
	return ask_for_own_and_trusted(&requests, neighbours, accepts ? job->trusted_hosts : (strings){0}) &&
	       resolve_hosts(requests, job, conf, warnings) &&
	       (!accepts || describe_callers(neighbours, job, conf, warnings));
}

bool find_trusting_hosts(struct neighbours *neighbours, struct job_facts *facts, const struct slurm_conf *conf,
			 strings *warnings)
{
	host_requests requests = {0};

	*neighbours = (struct neighbours){.vouches = true};
	ask_for(&requests, neighbours, KRSI_TRUSTED_HOST, (struct endpoint_text){.kind = NAMES_ALLOCATION});
	return ask_for_own_and_trusted(&requests, neighbours, facts->trusted_hosts) &&
	       resolve_hosts(requests, facts, conf, warnings);
}
