/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "suggest/generalise.h"

#include <errno.h>

#include "policy/endpoint.h"
#include "suggest/paths.h"

#define MAX_NAMED_PORTS 3 /* at one address; more suggest that the next run's will differ */
#define FIRST_UNPRIVILEGED_PORT 1024

static const char *place_of(const struct need *need)
{
	return format("%u %s", need->op, need->address);
}

static const char *endpoint_of(const struct need *need, const json_t *high_ports)
{
	const char *host = strchr(need->address, ':') ? format("[%s]", need->address) : need->address;

	if (need->is_general || !need->port)
		return need->address;
	if (need->port >= FIRST_UNPRIVILEGED_PORT &&
	    json_object_size(json_object_get(high_ports, place_of(need))) > MAX_NAMED_PORTS)
		return format("%s:%d-%d", host, FIRST_UNPRIVILEGED_PORT, LAST_PORT);
	return format("%s:%u", host, need->port);
}

struct draft {
	const char *key;
	struct suggested_rule suggested;
	json_t *targets;
	const struct job_facts *job;
};

typedef LIST(struct draft) drafts;

/* Needs share a rule unless that would pair one's bit, peer or protocol with another's target. */
static struct draft *draft_for(drafts *all, const struct need *need)
{
	bool has_target = need->path || need->address;
	const char *key = format("%u %d %d", need->op, has_target, need->choices[SELECTOR_STICKY] != NULL);

	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (has_target || (id == SELECTOR_PEER && need->choices[SELECTOR_SIGNALS]))
			key = format("%s %s", key, need->choices[id] ?: "");
	FOR_EACH(draft, *all)
		if (same(draft->key, key))
			return draft;
	APPEND(*all, {key, {.rule = {.ops = 1U << need->op, .error = EPERM}}, json_object(), need->job});
	return &all->items[all->count - 1];
}

static void finish(struct draft *draft, denies guarded)
{
	struct rule *rule = &draft->suggested.rule;
	unsigned op = (unsigned)__builtin_ctz(rule->ops);
	enum selector_id selector = operation_takes(op, SELECTOR_PATH) ? SELECTOR_PATH : operations[op].main_selector;
	strings targets = {0};
	const char *target;
	json_t *unused;

	json_object_foreach(draft->targets, target, unused)
		APPEND(targets, target);
	sort_strings(targets);
	if (targets.count)
		rule->values[selector] = selector == SELECTOR_PATH ? without_covered(targets) : targets;
	FOR_EACH(deny, guarded)
		if (rules_overlap(rule, *deny, draft->job))
			add_once(&draft->suggested.overrides, (*deny)->id);
}

static void add_need(drafts *made, const struct need *need, const json_t *high_ports)
{
	struct draft *draft = draft_for(made, need);

	if (need->path || need->address)
		set_flag(draft->targets, need->path ?: endpoint_of(need, high_ports), true);
	if (need->denied_by)
		add_once(&draft->suggested.overrides, need->denied_by);
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (need->choices[id])
			add_once(&draft->suggested.rule.values[id], need->choices[id]);
}

suggested_rules generalise(needs all, denies guarded, needs *left)
{
	needs stable = {duplicate(all.items, all.count * sizeof(*all.items)), all.count};
	json_t *high_ports = json_object();
	suggested_rules rules = {0};
	drafts made = {0};

	stabilise_paths(stable, guarded);
	FOR_EACH(need, stable)
		if (need->address && need->port >= FIRST_UNPRIVILEGED_PORT)
			set_flag(get_or_add(high_ports, place_of(need)), format("%u", need->port), true);
	for (size_t i = 0; i < all.count; i++) {
		if (all.items[i].path && !stable.items[i].path)
			APPEND(*left, all.items[i]);
		else
			add_need(&made, &stable.items[i], high_ports);
	}
	FOR_EACH(draft, made) {
		finish(draft, guarded);
		APPEND(rules, draft->suggested);
	}
	return rules;
}
