/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/generalise.h"

#include <errno.h>
#include <inttypes.h>

#include "util/files.h"

/* This many in one directory, or at one address, suggest that the next run will differ. */
#define MANY 3

/* The longest start of a path that a rule can name and that will be there next time. */
static const char *nameable_prefix(const char *path)
{
	strings names = words(path, "/");
	size_t count = 0;

	if (after_prefix(path, "/proc/") && names.count > 1 && !names.items[1][strspn(names.items[1], "0123456789")])
		return "/proc";
	while (count < names.count && !strchr(names.items[count], '*') && !strstr(names.items[count], "${") &&
	       !strstr(names.items[count], "\xef\xbf\xbd") && same(printable(names.items[count]), names.items[count]))
		count++;
	return format("/%s", join((strings){names.items, count}, "/"));
}

bool need_is_nameable(const struct need *need)
{
	if (!need->path)
		return true;
	if (*need->path == '@')
		return need->path[1] && same(nameable_prefix(format("/%s", need->path)),
					     format("/%s", join(words(need->path, "/"), "/")));
	return *need->path == '/' && (!same(nameable_prefix(need->path), "/") || same(need->path, "/"));
}

/* Allowing all of a home, or of a directory such as /etc, is never a sensible guess. */
static bool may_widen_to(const char *directory, const struct need *need)
{
	return same(directory, "/tmp") || (words(directory, "/").count > 1 && !same(directory, need->job->home));
}

static bool makes_files(const struct need *need)
{
	return need->op == KRSI_OP_WRITE ||
	       (need->op == KRSI_OP_SET_MODE &&
		after_prefix(need->choices[SELECTOR_BITS] ? need->choices[SELECTOR_BITS] : "", "other"));
}

static const char *with_variables(const char *path, const struct job_facts *job)
{
	const char *rest = job->home && strlen(job->home) > 1 ? path_beneath(path, job->home) : NULL;
	const char *id = format("%" PRIu64, job->id);
	strings names = split(rest ? rest : path, '/');

	FOR_EACH(name, names) {
		size_t start = strcspn(*name, "0123456789"), length = strspn(*name + start, "0123456789");

		if (same(*name, job->user))
			*name = "${user}";
		else if (same(copy_text(*name + start, length), id) && (!start || strchr("-_.", (*name)[start - 1])))
			*name = format("%.*s${job}%s", (int)start, *name, *name + start + length);
	}
	return format("%s%s", rest ? "${home}" : "", join(names, "/"));
}

/* Where a need is, for counting its neighbours: a directory or an address. */
static const char *neighbourhood(const struct need *need)
{
	return format("%u %s", need->op, need->address ? need->address : need->path ? directory_of(need->path) : "");
}

static const char *target_of(const struct need *need, size_t neighbours)
{
	const char *path;

	if (need->address && (!need->port || neighbours > MANY))
		return need->address;
	if (need->address)
		return strchr(need->address, ':') ? format("[%s]:%u", need->address, need->port)
						  : format("%s:%u", need->address, need->port);
	if (!need->path || *need->path == '@')
		return need->path;
	path = nameable_prefix(need->path);
	if (same(path, need->path) && may_widen_to(directory_of(path), need) &&
	    (makes_files(need) || (neighbours >= MANY && (need->op == KRSI_OP_READ || need->op == KRSI_OP_EXEC))))
		path = directory_of(path);
	return with_variables(path, need->job);
}

static strings without_covered(strings paths)
{
	json_t *all = json_object();
	strings kept = {0};

	FOR_EACH(path, paths)
		set_flag(all, *path, true);
	FOR_EACH(path, paths) {
		const char *above = *path;
		bool covered = false;

		while (!covered && *above != '@' && strchr(above + 1, '/'))
			covered = get_flag(all, above = directory_of(above));
		if (!covered)
			APPEND(kept, *path);
	}
	return kept;
}

struct draft {
	const char *key;
	struct rule rule;
	json_t *targets;
};

typedef LIST(struct draft) drafts;

/* Needs share a rule unless that would pair one's bit or peer with another's path. */
static struct draft *draft_for(drafts *all, const struct need *need)
{
	const char *apart = need->path			      ? need->choices[SELECTOR_BITS]
			    : need->choices[SELECTOR_SIGNALS] ? need->choices[SELECTOR_PEER]
							      : NULL;
	const char *key = format("%u %d %d %s", need->op, need->path != NULL, need->choices[SELECTOR_STICKY] != NULL,
				 apart ? apart : "");

	FOR_EACH(draft, *all)
		if (same(draft->key, key))
			return draft;
	APPEND(*all, {key,
		      {.id = format("suggested-%zu", all->count + 1), .ops = 1U << need->op, .error = EPERM},
		      json_object()});
	return &all->items[all->count - 1];
}

static void finish(struct draft *draft)
{
	unsigned op = (unsigned)__builtin_ctz(draft->rule.ops);
	enum selector_id selector = operation_takes(op, SELECTOR_PATH) ? SELECTOR_PATH : operations[op].main_selector;
	strings targets = {0};
	const char *target;
	json_t *unused;

	json_object_foreach(draft->targets, target, unused)
		APPEND(targets, target);
	sort_strings(targets);
	if (targets.count)
		draft->rule.values[selector] = selector == SELECTOR_PATH ? without_covered(targets) : targets;
}

json_t *generalise(needs all)
{
	json_t *by_neighbourhood = json_object(), *rules = json_array();
	drafts made = {0};

	FOR_EACH(need, all)
		set_flag(get_or_add(by_neighbourhood, neighbourhood(need)),
			 format("%u %s", need->port, need->path ? need->path : ""), true);
	FOR_EACH(need, all) {
		struct draft *draft = draft_for(&made, need);
		const char *target =
			target_of(need, json_object_size(json_object_get(by_neighbourhood, neighbourhood(need))));

		if (target)
			set_flag(draft->targets, target, true);
		for (int id = 0; id < SELECTOR_COUNT; id++)
			if (need->choices[id])
				add_once(&draft->rule.values[id], need->choices[id]);
	}
	FOR_EACH(draft, made) {
		finish(draft);
		json_array_append_new(rules, rule_json(&draft->rule));
	}
	return rules;
}
