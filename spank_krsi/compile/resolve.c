/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compile/hosts.h"
#include "compile/paths.h"
#include "plugin/choice_file.h"
#include "plugin/edits.h"
#include "site/private_dirs.h"
#include "util/digest.h"
#include "util/files.h"

int manifest_bit(strings manifests, const char *name)
{
	int bit = 0;

	while (!same(manifests.items[bit], name))
		bit++;
	return bit;
}

bool rule_denies(const struct resolved_rule *rule)
{
	return rule->verdict == KRSI_DENY || rule->verdict == KRSI_WOULD_DENY;
}

static void set_masks(struct resolved_rule *resolved, strings manifests)
{
	resolved->masks[0] = resolved->masks[1] = KRSI_ALL_VALUES;
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		const struct selector *selector = &selectors[id];
		strings values = resolved->rule->values[id];
		uint64_t *mask = &resolved->masks[selector_mask(resolved->op, id)];

		if (!values.count || selector->kind == TAKES_PATHS || selector->kind == TAKES_ENDPOINTS)
			continue;
		*mask = 0;
		FOR_EACH(value, values)
			*mask |= KRSI_BIT(selector->kind == TAKES_MANIFESTS ? manifest_bit(manifests, *value)
									    : find_choice(id, *value));
	}
	/* The user owns the spooled file, and could put any program there. */
	if (resolved->is_batch_script && resolved->op == KRSI_OP_EXEC)
		resolved->masks[0] = KRSI_BIT(KRSI_CODE_SCRIPT);
	if (resolved->op == KRSI_OP_SET_MODE && (resolved->masks[1] & KRSI_BIT(KRSI_NOT_STICKY)))
		resolved->masks[1] |= KRSI_BIT(KRSI_ON_LOCK_FILE);
	if (resolved->is_for_links)
		resolved->masks[0] = KRSI_BIT(KRSI_READ_LINK);
	/* No program starts unless it can resolve the links on the way to what it may read. */
	if (resolved->op == KRSI_OP_READ && resolved->verdict != KRSI_ALLOW &&
	    (!resolved->has_target || contains(resolved->paths, "/")))
		resolved->masks[0] &= ~KRSI_BIT(KRSI_READ_LINK);
}

/* Denials that ordinary programs provoke and ignore. */
static const struct routine {
	krsi_op_set ops;
	int mask;
	uint64_t values;
} routines[] = {
	{KRSI_OP_BIT(TRACE) | KRSI_OP_BIT(TRACED), 1, KRSI_BIT(KRSI_TRACE_BY_PROC)},
	{KRSI_OP_BIT(KERNEL), 0, KRSI_BIT(KRSI_FEATURE_MODULE)},
	{KRSI_OP_BIT(EXEC_PRIVILEGED), 1, KRSI_BIT(KRSI_RUNS_UTEMPTER)},
	{KRSI_OP_BIT(SET_MODE), 1, KRSI_BIT(KRSI_ON_LOCK_FILE)},
};

static void add_rule(struct policy *policy, struct resolved_rule rule)
{
	for (const struct routine *routine = routines; routine < routines + COUNT_OF(routines); routine++) {
		struct resolved_rule part = rule;

		if (!((routine->ops >> rule.op) & 1) || !rule_denies(&rule) ||
		    !(part.masks[routine->mask] &= routine->values))
			continue;
		part.flags = (part.flags & ~(KRSI_ALERTS | KRSI_IS_DETAILED)) | KRSI_IS_ROUTINE;
		APPEND(policy->rules, part);
		if (!(rule.masks[routine->mask] &= ~routine->values))
			return;
	}
	APPEND(policy->rules, rule);
}

#define MAX_USERS_RESOLVED_SIZE (128 << 10)

struct requests {
	path_requests paths;
	host_requests hosts;
	strings links;
	strings private_dirs; /* that the rules rely on */
	bool is_users;
};

/* A binding of every user has no ${uid}, and nothing of a user's is outside it. */
static bool is_moot(const struct rule *rule, const char *value, const struct job_facts *job)
{
	strings peers = rule->values[SELECTOR_PEER];

	return job->uid == (uid_t)-1 && peers.count == 1 && same(peers.items[0], "outside") &&
	       uses_variable(value, "uid");
}

static bool look_up_for(const char *value, struct job_facts *job)
{
	return !(uses_variable(value, "home") || uses_variable(value, "user")) || look_up_user(job);
}

static bool is_private(const char *path, const struct job_facts *job, struct requests *requests)
{
	FOR_EACH(directory, job->private_dirs) {
		if (path_beneath(path, *directory)) {
			add_once(&requests->private_dirs, *directory);
			return true;
		}
	}
	return false;
}

/* slurmd may not have read its configuration since that changed. We may be in the job's namespace, but init is not. */
static void require_private(struct resolved_profile *result, strings directories)
{
	struct stat shared;

	FOR_EACH(path, directories)
		if (result->profile.audit_mode != SET_ON && stat(format("/proc/1/root%s", *path), &shared) == 0)
			APPEND(result->edits, format("%c%ju:%ju=%s", EDIT_PRIVATE, (uintmax_t)shared.st_dev,
						     (uintmax_t)shared.st_ino, *path));
}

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

			resolved->has_target |= id != SELECTOR_PROGRAM && id != SELECTOR_FROM;
			resolved->has_sources |= id == SELECTOR_FROM;
			if (is_moot(rule, value, job))
				continue;
			if (!look_up_for(value, job) || !substitute(&value, job))
				return false;
			if (id == SELECTOR_PATH && rule->is_only_private && !is_private(value, job, requests))
				continue;
			if (kind == TAKES_ENDPOINTS) {
				if (!endpoint_parse(value, &endpoint))
					return false;
				APPEND(requests->hosts,
				       {endpoint, rule,
					id == SELECTOR_FROM ? &resolved->sources : &resolved->endpoints});
			} else if (*value == '@') {
				APPEND(resolved->paths, value);
			} else {
				APPEND(requests->paths,
				       {value, rule, id == SELECTOR_PROGRAM ? &resolved->programs : &resolved->paths,
					&requests->links, requests->is_users});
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

/* Under rules on what may be read or run, no batch job could start without this, nor pass its choice on. */
static void allow_batch_script(resolved_rules *rules, const struct profile *profile, const struct job_facts *job)
{
	krsi_op_set watched = 0;

	FOR_EACH(rule, profile->rules)
		watched |= rule->ops;
	FOR_EACH_OP(op, watched & (KRSI_OP_BIT(READ) | KRSI_OP_BIT(EXEC))) {
		struct rule script = {.id = "batch-script", .origin = "built in", .ops = 1U << op, .error = EPERM};

		APPEND(script.values[SELECTOR_PATH], format("%s/job%05" PRIu64 "/slurm_script", job->spool, job->id));
		if (op == KRSI_OP_READ)
			APPEND(script.values[SELECTOR_PATH], CHOICES_DIR);
		APPEND(*rules, {.rule = duplicate(&script, sizeof(script)), .is_batch_script = true});
	}
}

/* From here on ${workdir} is its real name, since an allow rule would follow no link of the user's. */
static bool resolve_workdir(const struct profile *profile, struct job_facts *job)
{
	static const struct rule follows_all = {.verdict = KRSI_DENY, .id = "workdir"};
	strings workdirs = {0}, homes = {0}, links = {0}, warnings = {0};
	const char *workdir = "${workdir}";
	path_requests requests = {0};

	if (!substitute(&workdir, job) || !look_up_user(job))
		return false;
	APPEND(requests, {workdir, &follows_all, &workdirs, &links, true});
	APPEND(requests, {job->home && *job->home == '/' ? job->home : "/", &follows_all, &homes, &links, false});
	if (!resolve_paths(requests, job, &warnings))
		return false;
	job->workdir = workdirs.items[0];
	if (!profile_uses(profile, "workdir", false))
		return true;
	FOR_EACH(name, workdirs)
		FOR_EACH(home, homes)
			if (!check_workdir(*name, *home))
				return false;
	return !warnings.count ||
	       fail("can't tell whether the working directory holds your home: %s", warnings.items[0]);
}

/* realpath() must get through the links that a profile's own rules name. */
static void allow_named_links(resolved_rules *rules, strings links)
{
	static const struct rule named_links = {
		.id = "named-links", .origin = "built in", .ops = KRSI_OP_BIT(READ), .error = EPERM};
	resolved_rules all = {0};
	bool watches_reads = false;

	APPEND(all, {&named_links, .is_for_links = true, .has_target = true, .paths = links});
	FOR_EACH(rule, *rules) {
		watches_reads |= (rule->rule->ops & KRSI_OP_BIT(READ)) && rule->verdict != KRSI_ALLOW;
		APPEND(all, *rule);
	}
	if (watches_reads && links.count)
		*rules = all;
}

/* A few of its values can stand for many long names, and no job is charged for a policy's memory. */
static bool check_users_size(const struct resolved_profile *result)
{
	size_t size = 0;

	FOR_EACH(resolved, result->rules) {
		if (!result->profile.is_users || !after_prefix(resolved->rule->origin, result->profile.file))
			continue;
		size += strlen(join(resolved->paths, " ")) + strlen(join(resolved->programs, " ")) +
			resolved->endpoints.count + resolved->sources.count;
	}
	return size <= MAX_USERS_RESOLVED_SIZE ||
	       fail("on this node its own paths and addresses come to more than the limit of %d KiB; use fewer",
		    MAX_USERS_RESOLVED_SIZE >> 10);
}

static bool resolve_environment(struct resolved_profile *result, struct job_facts *job)
{
	const struct environment *environment = &result->profile.environment;

	if (result->profile.audit_mode == SET_ON)
		return true;
	for (int part = 0; part < ENVIRONMENT_PARTS; part++)
		FOR_EACH(entry, environment->parts[part])
			if (!look_up_for(*entry, job))
				return false;
	result->uses_scratch = profile_uses(&result->profile, "scratch", true);
	return environment_edits(environment, job, &result->edits);
}

bool profile_resolve(struct resolved_profile *result, const struct profile *profile, struct job_facts *job,
		     const struct slurm_conf *conf)
{
	struct requests requests = {.is_users = profile->is_users};

	*result = (struct resolved_profile){.profile = *profile};
	job->spool = job->spool ?: spool_directory(job, conf);
	job->scratch = job->scratch ?: format(SCRATCH_PREFIX "%016" PRIx64, random_id());
	if (profile_uses(profile, "workdir", true) && !resolve_workdir(profile, job))
		return false;
	if (job->has_batch_script)
		allow_batch_script(&result->rules, profile, job);
	FOR_EACH(rule, profile->rules)
		APPEND(result->rules, {.rule = rule});

	FOR_EACH(resolved, result->rules) {
		const struct rule *rule = resolved->rule;

		resolved->flags = (profile->is_users ? KRSI_IS_USERS : 0) | (rule->alerts ? KRSI_ALERTS : 0) |
				  (rule->is_detailed && !profile->is_users ? KRSI_IS_DETAILED : 0);
		resolved->is_enforced = profile->audit_mode != SET_ON && rule->verdict != KRSI_AUDIT;
		resolved->verdict =
			rule->verdict == KRSI_DENY && !resolved->is_enforced ? KRSI_WOULD_DENY : rule->verdict;
		if (rule->is_only_private && !job->knows_private_dirs) {
			job->private_dirs = slurm_private_dirs(conf, job->node);
			job->knows_private_dirs = true;
		}
		FOR_EACH(name, rule->values[SELECTOR_SIGNED_BY])
			add_once(&result->manifests, *name);
		if (!add_requests(resolved, job, &requests))
			return fail_within("%s: rule %s", rule->origin, rule->id);
	}
	if (!resolve_environment(result, job) || !resolve_hosts(requests.hosts, job, conf, &result->warnings) ||
	    !find_neighbours(&result->neighbours, profile, job, conf, &result->warnings) ||
	    !resolve_paths(requests.paths, job, &result->warnings))
		return false;
	allow_named_links(&result->rules, requests.links);
	require_private(result, requests.private_dirs);
	return check_users_size(result);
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
			add_rule(policy, added);
		}
	}
	FOR_EACH(warning, resolved->warnings)
		APPEND(policy->warnings, *warning);
	APPEND(policy->profiles, resolved->profile);
	APPEND(policy->neighbours, resolved->neighbours);
	policy->manifests = manifests;
	return true;
}

bool policy_add(struct policy *policy, const struct profile *profile, struct job_facts *job,
		const struct slurm_conf *conf)
{
	struct resolved_profile resolved;

	return profile_resolve(&resolved, profile, job, conf) && policy_add_resolved(policy, &resolved);
}
