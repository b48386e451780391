/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/explain.h"

static struct krsi_path match_path(const struct table *table, enum krsi_root root, const char *text, bool as_original)
{
	struct krsi_path path = {table->policy.roots[root], .skips_snapshots = as_original};
	strings names = words(text, root == KRSI_ROOT_ABSTRACT ? "" : "/");
	enum krsi_wanted wanted = KRSI_NEXT_NAME;

	for (size_t i = 0; i < names.count && wanted != KRSI_NOTHING_MORE; i++) {
		size_t length = strlen(names.items[i]), at = 0;

		do {
			struct krsi_key chunk = name_chunk(names.items[i] + at, length - at);

			wanted = krsi_follow(table, &table->policy, &path, &chunk, at == 0);
		} while (wanted == KRSI_NEXT_CHUNK && (at += KRSI_CHUNK) < length);
	}
	return path;
}

static struct krsi_match match_target(const struct table *table, const char *text)
{
	struct krsi_path original, written;

	if (*text == '@')
		return match_path(table, KRSI_ROOT_ABSTRACT, text + 1, false).match;
	original = match_path(table, KRSI_ROOT_FILES, text, true);
	if (!original.snapshot)
		return original.match;
	written = match_path(table, KRSI_ROOT_FILES, text, false);
	krsi_add_original(&table->policy, &written.match, &original.match);
	return written.match;
}

static struct krsi_match match_address(const struct table *table, enum krsi_root ipv4_root,
				       const struct network *network)
{
	__u32 family = krsi_family_of(ipv4_root) + (network->version == 6);
	struct krsi_match match = table->policy.roots[KRSI_ROOT_IPV4 + family];

	for (__u32 i = 0; i < table->policy.prefixes[family].count; i++)
		if (krsi_try_prefix(table, &table->policy, family, i,
				    &(struct krsi_address){network->high, network->low}, &match))
			break;
	return match;
}

struct answer explain(const struct table *table, const struct question *question)
{
	const struct krsi_policy *policy = &table->policy;
	struct krsi_query query = {{question->masks[0], question->masks[1]}, .port = question->port};
	struct krsi_match match = policy->roots[KRSI_ROOT_NAMELESS];
	__u32 end = policy->clauses_of[question->op].end;
	struct answer answer = {0};

	if (question->path)
		match = match_target(table, question->path);
	else if (question->address.version)
		match = match_address(table, KRSI_ROOT_IPV4, &question->address);
	if (question->makes_symlink)
		krsi_add_beneath(table, policy, &match);
	query.actor_set =
		match_path(table, KRSI_ROOT_PROGRAMS, question->program ? question->program : "/", false).match.set;
	if (question->op == KRSI_OP_ACCEPT)
		query.actor_set = match_address(table, KRSI_ROOT_FROM_IPV4, &question->source).set;
	if (question->peer_is_by_address)
		query.masks[1] = krsi_peer_at(&match, KRSI_JOB_HOST);
	answer.is_watched = (policy->filter.watched[question->op] & question->masks[0]) &&
			    krsi_is_watched(&match, question->op, query.port);

	for (query.position = policy->clauses_of[question->op].first; query.position < end;) {
		const struct krsi_clause *clause = krsi_advance(table, policy, &match, &query, end);

		if (!clause)
			continue;
		APPEND(answer.rules, clause->rule);
		if (clause->verdict == KRSI_DENY)
			answer.error = clause->error;
	}
	return answer;
}

bool explain_crosses_rules(const struct table *table, const char *from, const char *to)
{
	struct krsi_match old = match_target(table, from), new = match_target(table, to);

	return krsi_changes_rules(&old, &new);
}
