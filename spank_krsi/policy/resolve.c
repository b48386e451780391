#include "policy/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "policy/hosts.h"
#include "policy/paths.h"

typedef __typeof__(((struct policy *)0)->rules) resolved_rules;

static bool choose_manifest(strings *manifests, const char *name, int *bit)
{
	add_once(manifests, name);
	for (*bit = 0; !same(manifests->items[*bit], name);)
		++*bit;
	return manifests->count <= KRSI_MAX_JOB_MANIFESTS ||
	       fail("a job can use at most %d manifests; sign more into each", KRSI_MAX_JOB_MANIFESTS);
}

static bool set_choices(struct resolved_rule *resolved, strings *manifests)
{
	resolved->choices[0] = resolved->choices[1] = KRSI_ALL_CHOICES;
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		const struct selector *selector = &selectors[id];
		strings values = resolved->rule->values[id];

		if (!values.count || selector->kind == TAKES_PATHS || selector->kind == TAKES_ENDPOINTS)
			continue;
		resolved->choices[selector->lane] = 0;
		FOR_EACH(value, values) {
			int bit;

			if (selector->kind != TAKES_MANIFESTS)
				bit = find_choice(id, *value);
			else if (!choose_manifest(manifests, *value, &bit))
				return false;
			resolved->choices[selector->lane] |= KRSI_BIT(bit);
		}
	}
	return true;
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
	unsigned watched = 0;

	FOR_EACH(rule, profile->rules)
		watched |= rule->ops;
	FOR_EACH_OP(op, watched & (KRSI_OP_BIT(READ) | KRSI_OP_BIT(EXEC))) {
		struct rule script = {.id = "batch-script", .origin = "built in", .ops = 1U << op, .error = EPERM};

		APPEND(script.values[SELECTOR_PATH],
		       format("%s/job%05" PRIu64 "/slurm_script", spool_directory(job, conf), job->id));
		APPEND(*rules, {.rule = duplicate(&script, sizeof(script))});
	}
}

bool policy_add(struct policy *policy, const struct profile *profile, struct job_facts *job,
		const struct slurm_conf *conf)
{
	strings manifests = words(join(policy->manifests, " "), " ");
	struct requests requests = {0};
	resolved_rules rules = {0};
	size_t built_in;

	if (job->has_batch_script)
		allow_batch_script(&rules, profile, job, conf);
	built_in = rules.count;
	FOR_EACH(rule, profile->rules)
		APPEND(rules, {.rule = rule});

	FOR_EACH(resolved, rules) {
		const struct rule *rule = resolved->rule;

		resolved->profile = policy->profiles.count;
		resolved->is_enforced = profile->audit_mode != SET_ON && rule->verdict != KRSI_AUDIT;
		resolved->verdict =
			rule->verdict == KRSI_DENY && !resolved->is_enforced ? KRSI_WOULD_DENY : rule->verdict;
		if (!set_choices(resolved, &manifests) || !add_requests(resolved, job, &requests))
			return fail_within("%s: rule %s", rule->origin, rule->id);
		/* The user owns the spooled file, and could put any program there. */
		if (resolved < rules.items + built_in && rule->ops == KRSI_OP_BIT(EXEC))
			resolved->choices[0] = KRSI_BIT(KRSI_CODE_SCRIPT);
	}
	if (!resolve_hosts(requests.hosts, job, conf, &policy->warnings) ||
	    !resolve_paths(requests.paths, job, &policy->warnings))
		return false;

	FOR_EACH(resolved, rules) {
		FOR_EACH_OP(op, resolved->rule->ops) {
			resolved->op = op;
			APPEND(policy->rules, *resolved);
		}
	}
	APPEND(policy->profiles, *profile);
	policy->manifests = manifests;
	return true;
}
