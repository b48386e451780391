/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "compile/hosts.h"
#include "compile/paths.h"

static int manifest_bit(strings manifests, const char *name)
{
	int bit = 0;

	while (!same(manifests.items[bit], name))
		bit++;
	return bit;
}

static void set_masks(struct resolved_rule *resolved, strings manifests)
{
	resolved->masks[0] = resolved->masks[1] = KRSI_ALL_VALUES;
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		const struct selector *selector = &selectors[id];
		strings values = resolved->rule->values[id];

		if (!values.count || selector->kind == TAKES_PATHS || selector->kind == TAKES_ENDPOINTS)
			continue;
		resolved->masks[selector->mask] = 0;
		FOR_EACH(value, values)
			resolved->masks[selector->mask] |=
				KRSI_BIT(selector->kind == TAKES_MANIFESTS ? manifest_bit(manifests, *value)
									   : find_choice(id, *value));
	}
	/* The user owns the spooled file, and could put any program there. */
	if (resolved->is_batch_script && resolved->op == KRSI_OP_EXEC)
		resolved->masks[0] = KRSI_BIT(KRSI_CODE_SCRIPT);
}

struct requests {
	path_requests paths;
	host_requests hosts;
};

static bool add_requests(struct resolved_rule *resolved, struct job_facts *job, struct requests *requests)
{
	const struct rule *rule = resolved->rule;

	for (int id = 0; id < SELECTOR_COUNT; id++) {
		enum selector_kind kind = selectors[id].kind;

		if (kind != TAKES_PATHS && kind != TAKES_ENDPOINTS)
			continue;
		FOR_EACH(written, rule->values[id]) {
			const char *value = *written;
			struct endpoint_text endpoint;

			resolved->has_target |= id != SELECTOR_PROGRAM;
			if ((strstr(value, "${") && !look_up_user(job)) || !substitute(&value, job))
				return false;
			if (kind == TAKES_ENDPOINTS) {
				if (!endpoint_parse(value, &endpoint))
					return false;
				APPEND(requests->hosts, {endpoint, rule, &resolved->endpoints});
			} else if (*value == '@') {
				APPEND(resolved->paths, value);
			} else {
				APPEND(requests->paths,
				       {value, rule, id == SELECTOR_PROGRAM ? &resolved->programs : &resolved->paths});
			}
		}
	}
	return true;
}

static const char *spool_directory(const struct job_facts *job, const struct slurm_conf *conf)
{
	strings parts = split(slurm_conf_get(conf, "SlurmdSpoolDir", "/var/spool/slurmd"), '%');
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = 0;
	for (size_t i = 1; i < parts.count; i++)
		if (*parts.items[i])
			parts.items[i] = format("%s%s", *parts.items[i] == 'n' && job->node ? job->node : host,
						parts.items[i] + 1);
	return join(parts, "");
}

/* Without this, no batch job could start under rules on what may be read or run. */
static void allow_batch_script(resolved_rules *rules, const struct profile *profile, const struct job_facts *job,
			       const struct slurm_conf *conf)
{
	krsi_op_set watched = 0;

	FOR_EACH(rule, profile->rules)
		watched |= rule->ops;
	FOR_EACH_OP(op, watched & (KRSI_OP_BIT(READ) | KRSI_OP_BIT(EXEC))) {
		struct rule script = {.id = "batch-script", .origin = "built in", .ops = 1U << op, .error = EPERM};

		APPEND(script.values[SELECTOR_PATH],
		       format("%s/job%05" PRIu64 "/slurm_script", spool_directory(job, conf), job->id));
		APPEND(*rules, {.rule = duplicate(&script, sizeof(script)), .is_batch_script = true});
	}
}

bool profile_resolve(struct resolved_profile *result, const struct profile *profile, struct job_facts *job,
		     const struct slurm_conf *conf)
{
	struct requests requests = {0};

	*result = (struct resolved_profile){.profile = *profile};
	if (job->has_batch_script)
		allow_batch_script(&result->rules, profile, job, conf);
	FOR_EACH(rule, profile->rules)
		APPEND(result->rules, {.rule = rule});

	FOR_EACH(resolved, result->rules) {
		const struct rule *rule = resolved->rule;

		resolved->is_enforced = profile->audit_mode != SET_ON && rule->verdict != KRSI_AUDIT;
		resolved->verdict =
			rule->verdict == KRSI_DENY && !resolved->is_enforced ? KRSI_WOULD_DENY : rule->verdict;
		FOR_EACH(name, rule->values[SELECTOR_SIGNED_BY])
			add_once(&result->manifests, *name);
		if (!add_requests(resolved, job, &requests))
			return fail_within("%s: rule %s", rule->origin, rule->id);
	}
	return resolve_hosts(requests.hosts, job, conf, &result->warnings) &&
	       resolve_paths(requests.paths, job, &result->warnings);
}

bool policy_add_resolved(struct policy *policy, const struct resolved_profile *resolved)
{
	strings manifests = words(join(policy->manifests, " "), " ");

	FOR_EACH(name, resolved->manifests)
		add_once(&manifests, *name);
	if (manifests.count > KRSI_MAX_JOB_MANIFESTS)
		return fail("%s: a job can use at most %d manifests; sign more into each", resolved->profile.file,
			    KRSI_MAX_JOB_MANIFESTS);
	FOR_EACH(rule, resolved->rules) {
		FOR_EACH_OP(op, rule->rule->ops) {
			struct resolved_rule added = *rule;

			added.op = op;
			added.profile = policy->profiles.count;
			set_masks(&added, manifests);
			APPEND(policy->rules, added);
		}
	}
	FOR_EACH(warning, resolved->warnings)
		APPEND(policy->warnings, *warning);
	APPEND(policy->profiles, resolved->profile);
	policy->manifests = manifests;
	return true;
}

bool policy_add(struct policy *policy, const struct profile *profile, struct job_facts *job,
		const struct slurm_conf *conf)
{
	struct resolved_profile resolved;

	return profile_resolve(&resolved, profile, job, conf) && policy_add_resolved(policy, &resolved);
}
