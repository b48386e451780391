#include "policy/explain.h"

static bool follow_name(const struct table *table, const char *name, size_t length, struct krsi_place *place)
{
	for (size_t at = 0; at < length; at += KRSI_CHUNK) {
		struct krsi_key chunk = name_chunk(name + at, length - at);

		if (!krsi_descend(table, &table->policy, &chunk, place))
			return false;
	}
	return true;
}

/* With `snapshot`, leaves out the names of snapshots, and sets it if there were any. */
static struct krsi_place place_of_path(const struct table *table, enum krsi_root root, const char *path, __u8 *snapshot)
{
	struct krsi_place place = table->policy.roots[root];
	strings names = words(path, root == KRSI_ROOT_ABSTRACT ? "" : "/");

	FOR_EACH(name, names) {
		struct krsi_key chunk = name_chunk(*name, strlen(*name));

		if (snapshot && place.node && krsi_is_snapshots_own(snapshot, &chunk))
			continue;
		if (!follow_name(table, *name, strlen(*name), &place))
			break;
	}
	return place;
}

static struct krsi_place place_of_target(const struct table *table, const char *path)
{
	struct krsi_place place, original;
	__u8 snapshot = KRSI_NO_SNAPSHOT;

	if (*path == '@')
		return place_of_path(table, KRSI_ROOT_ABSTRACT, path + 1, NULL);
	place = place_of_path(table, KRSI_ROOT_FILES, path, NULL);
	original = place_of_path(table, KRSI_ROOT_FILES, path, &snapshot);
	if (snapshot)
		krsi_add_original(&table->policy, &place, original.set, original.kind, original.fixed);
	return place;
}

static struct krsi_place place_of_address(const struct table *table, const struct network *network)
{
	bool ipv6 = network->version == 6;
	struct krsi_place place = table->policy.roots[ipv6 ? KRSI_ROOT_IPV6 : KRSI_ROOT_IPV4];

	for (__u32 i = 0; i < table->policy.prefixes[ipv6].count; i++)
		if (krsi_try_prefix(table, &table->policy, ipv6, i, &(struct krsi_address){network->high, network->low},
				    &place))
			break;
	return place;
}

struct answer explain(const struct table *table, const struct question *question)
{
	const struct krsi_policy *policy = &table->policy;
	struct krsi_query query = {{question->choices[0], question->choices[1]}, .port = question->port};
	struct krsi_place place = policy->roots[KRSI_ROOT_NAMELESS];
	__u32 end = policy->ops[question->op].end;
	struct answer answer = {0};

	if (question->path)
		place = place_of_target(table, question->path);
	else if (question->address.version)
		place = place_of_address(table, &question->address);
	query.program_set =
		place_of_path(table, KRSI_ROOT_PROGRAMS, question->program ? question->program : "/", NULL).set;
	answer.is_loud = (policy->ops[question->op].loud & question->choices[0]) &&
			 krsi_is_loud(&place, question->op, query.port);

	for (query.position = policy->ops[question->op].first; query.position < end;) {
		const struct krsi_clause *clause = krsi_advance(table, policy, &place, &query, end);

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
	struct krsi_place old = place_of_target(table, from), new = place_of_target(table, to);

	return krsi_changes_rules(&old, &new);
}
