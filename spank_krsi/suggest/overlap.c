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

static bool value_covers(enum selector_id id, const char *outer, const char *inner)
{
	struct endpoint_text one, other;

	if (same(outer, inner))
		return true;
	if (selectors[id].kind == TAKES_PATHS)
		return *inner == '/' && path_beneath(inner, outer);
	return selectors[id].kind == TAKES_ENDPOINTS && endpoint_parse(outer, &one) && endpoint_parse(inner, &other) &&
	       one.ports.first <= other.ports.first && one.ports.last >= other.ports.last &&
	       (one.kind == NAMES_ANY || (one.kind == NAMES_NETWORK && other.kind == NAMES_NETWORK &&
					  network_contains(&one.network, &other.network)));
}

static bool list_covers(enum selector_id id, strings outer, strings inner, const struct job_facts *job)
{
	for (size_t i = 0; outer.count && i < inner.count; i++) {
		SCOPED_POOL;
		const char *value = for_job(inner.items[i], job);
		bool is_covered = i < outer.count && same(outer.items[i], inner.items[i]);

		for (size_t j = 0; j < outer.count && !is_covered; j++)
			is_covered = value_covers(id, for_job(outer.items[j], job), value);
		if (!is_covered)
			return false;
	}
	return !outer.count || inner.count;
}

bool rule_covers(const struct rule *outer, const struct rule *inner, const struct job_facts *job)
{
	bool covers =
		(outer->follows_links || !inner->follows_links) && (!outer->is_only_private || inner->is_only_private);

	for (int id = 0; covers && id < SELECTOR_COUNT; id++)
		covers = list_covers(id, outer->values[id], inner->values[id], job);
	return covers;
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
