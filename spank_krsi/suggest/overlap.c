/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "suggest/overlap.h"

#include "policy/endpoint.h"
#include "util/files.h"

denies named_denies(const struct profile *profile)
{
	denies found = {0};

	FOR_EACH(rule, profile->rules)
		if (rule->verdict == KRSI_DENY && !rule->is_otherwise)
			APPEND(found, rule);
	return found;
}

static const char *for_job(const char *value, const struct job_facts *job)
{
	substitute(&value, job);
	return value;
}

static bool endpoints_overlap(const char *a, const char *b)
{
	struct endpoint_text one, other;

	if (!endpoint_parse(a, &one) || !endpoint_parse(b, &other))
		return true;
	if (one.ports.first > other.ports.last || other.ports.first > one.ports.last)
		return false;
	return one.kind != NAMES_NETWORK || other.kind != NAMES_NETWORK ||
	       network_contains(&one.network, &other.network) || network_contains(&other.network, &one.network);
}

static bool values_overlap(enum selector_id id, const char *a, const char *b)
{
	if (same(a, b))
		return true;
	if (selectors[id].kind == TAKES_PATHS)
		return path_beneath(a, b) || path_beneath(b, a);
	if (selectors[id].kind == TAKES_ENDPOINTS)
		return endpoints_overlap(a, b);
	return id == SELECTOR_PEER && (same(a, "user") || same(b, "user"));
}

static bool lists_overlap(enum selector_id id, strings ours, strings theirs, const struct job_facts *job)
{
	FOR_EACH(a, ours) {
		SCOPED_POOL;
		const char *value = for_job(*a, job);

		FOR_EACH(b, theirs)
			if (values_overlap(id, value, for_job(*b, job)))
				return true;
	}
	return !ours.count || !theirs.count;
}

bool rules_overlap(const struct rule *allow, const struct rule *deny, const struct job_facts *job)
{
	bool overlaps = allow->ops & deny->ops;

	for (int id = 0; overlaps && id < SELECTOR_COUNT; id++)
		overlaps = lists_overlap(id, allow->values[id], deny->values[id], job);
	return overlaps;
}

bool uncovers_more(denies all, const char *directory, const struct need *need)
{
	SCOPED_POOL;

	FOR_EACH(rule, all) {
		FOR_EACH(written, (*rule)->values[SELECTOR_PATH]) {
			const char *path = ((*rule)->ops >> need->op) & 1 ? for_job(*written, need->job) : NULL;
			const char *rest = path ? path_beneath(path, directory) : NULL;

			if (rest && (*rest || !same(directory, need->path)) && !path_beneath(need->path, path))
				return true;
		}
	}
	return false;
}
