/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/health.h"

#include <errno.h>
#include <fnmatch.h>

#include "compile/resolve.h"
#include "compile/table.h"
#include "job/good_copy.h"
#include "trust/manifest.h"
#include "util/files.h"

bool check_compiles(const struct profile *profile, const struct slurm_conf *conf)
{
	struct job_facts job = sample_job;
	struct policy policy = {0};
	struct table table;
	SCOPED_POOL;

	return policy_add(&policy, profile, &job, conf) &&
	       (compile(&policy, &table) || fail_within("%s", profile->file));
}

static bool may_be_accounts(const struct library *library, const char *name)
{
	struct profile profile;
	SCOPED_POOL;

	return !library_read(library, name, &profile) || (library_is_sites(library, &profile) && !profile.is_block);
}

strings required_profiles(const struct library *library, const struct requirement *requirement)
{
	const char *pattern = name_for_account(requirement->profile,
					       requirement->kind == REQUIRE_ACCOUNT ? requirement->pattern : "?*");
	strings all = pattern ? library_names(library) : (strings){0}, names = {0};

	if (!pattern)
		APPEND(names, requirement->profile);
	FOR_EACH(one, all)
		if (fnmatch(pattern, *one, 0) == 0 && may_be_accounts(library, *one))
			APPEND(names, *one);
	return names;
}

void add_named_hosts(host_requests *requests, const struct profile *profile, bool only_denied)
{
	struct endpoint_text endpoint;

	FOR_EACH(rule, profile->rules)
		for (int id = 0; id < SELECTOR_COUNT && (!only_denied || rule->verdict == KRSI_DENY); id++)
			FOR_EACH(value, rule->values[id])
				if (selectors[id].kind == TAKES_ENDPOINTS && !strchr(*value, '$') &&
				    endpoint_parse(*value, &endpoint) && endpoint.kind == NAMES_HOST)
					APPEND(*requests, {endpoint, rule, allocate(sizeof(endpoints))});
}

static bool check_denied_hosts(const struct profile *profile, const struct slurm_conf *conf)
{
	host_requests requests = {0};

	add_named_hosts(&requests, profile, true);
	return !requests.count || resolve_hosts(requests, &(struct job_facts){0}, conf, &(strings){0});
}

const char *missing_manifest(const struct library *library, const struct profile *profile)
{
	FOR_EACH(rule, profile->rules) {
		FOR_EACH(name, rule->values[SELECTOR_SIGNED_BY]) {
			const char *path = format("%s/%s.manifest", trust_directory(library->policy_dir), *name);

			if (!exists(path) && errno == ENOENT)
				return path;
		}
	}
	return NULL;
}

/* Returns the list that the last error belongs in, or NULL. */
static strings *examine(const struct node *node, struct chosen chosen, bool keeps_copies, bool asks_dns,
			struct health *health)
{
	const struct library *library = &node->site.library;
	struct profile profile;
	const char *missing;
	SCOPED_POOL;
	bool is_loaded = load_or_fall_back(library, &chosen, 0, &profile, json_object());

	chosen_set_mode(&chosen, &profile);
	if (is_loaded && chosen.is_fallback)
		return &health->fallbacks;
	if (!is_loaded ||
	    ((missing = missing_manifest(library, &profile)) &&
	     !fail("%s is missing; make it with krsi sign", missing)) ||
	    (asks_dns && !check_denied_hosts(&profile, &node->conf)) ||
	    !(good_copy_is_current(library, &chosen) || check_compiles(&profile, &node->conf)))
		return chosen.is_audit ? &health->gaps : &health->refusals;
	if (keeps_copies)
		good_copy_keep(library, &chosen);
	health->good++;
	return NULL;
}

static selection all_imposed(const struct site *site)
{
	bool audits = site->audit_mode == SET_ON;
	selection all = {0};

	FOR_EACH(requirement, site->requirements) {
		strings names = required_profiles(&site->library, requirement);

		FOR_EACH(name, names)
			APPEND(all, {*name, .forced_audit = audits, .is_required = true});
	}
	if (site->default_profile)
		APPEND(all, {site->default_profile, .forced_audit = audits});
	return all;
}

struct health node_health(const struct node *node, bool keeps_copies, bool asks_dns)
{
	selection imposed = all_imposed(&node->site);
	json_t *seen = json_object();
	struct health health = {0};
	strings *list;

	FOR_EACH(chosen, imposed) {
		if (!get_flag(seen, chosen->name) && (list = examine(node, *chosen, keeps_copies, asks_dns, &health)))
			APPEND(*list, format("profile %s: %s", chosen->name, last_error()));
		set_flag(seen, chosen->name, true);
	}
	return health;
}
