/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rules become clauses, and each path or address gets the set of clauses that it satisfies. What can
 * be decided for a whole path is decided here, so that the kernel can usually stop at the look-up.
 */
#include <search.h>
#include <stdlib.h>

#include "compile/dictionary.h"
#include "compile/resolve.h"

#define CELL_BITS (64 * KRSI_CELL_WORDS)
/* With more, the dictionary alone would be as large as a table may be. */
#define MAX_NODES (KRSI_MAX_CELLS / 2 * 4 / 9)
#define MAX_ACTOR_CLAUSES (1 << 22)

struct clause {
	struct krsi_clause stored;
	const struct resolved_rule *rule;
};

struct set {
	uint32_t cell;
	size_t size;
	uint64_t words[];
};

struct compiler {
	struct table *table;
	struct dictionary dictionary;
	LIST(struct clause) clauses;
	size_t set_size; /* in bytes, a whole number of cells */
	void *sets;
	struct set *naming; /* the enforced clauses that a file's name can satisfy */
	struct set *scratch;
	size_t actor_clauses;
};

static bool is_too_large(const struct compiler *work)
{
	return work->dictionary.nodes.count > MAX_NODES || work->actor_clauses > MAX_ACTOR_CLAUSES ||
	       work->table->cells.count > KRSI_MAX_CELLS;
}

static bool check_size(const struct compiler *work)
{
	if (work->actor_clauses > MAX_ACTOR_CLAUSES)
		return fail(
			"the policy has more than the limit of %d pairs of a program or a source and a port range; use fewer of either",
			MAX_ACTOR_CLAUSES);
	return !is_too_large(work) ||
	       fail("the policy needs more than the limit of 256 MiB in the kernel; use fewer or shorter paths, and fewer distinct port ranges");
}

static uint32_t add_clause(struct compiler *work, const struct policy *policy, const struct resolved_rule *rule,
			   struct ports ports)
{
	struct krsi_clause stored = {.masks = {rule->masks[0], rule->masks[1]},
				     .rule = (__u32)(rule - policy->rules.items),
				     .first_port = ports.first,
				     .last_port = ports.last,
				     .verdict = (__u8)rule->verdict,
				     .error = (__u8)rule->rule->error,
				     .flags = rule->flags};
	uint32_t index = (uint32_t)work->clauses.count;
	struct name_node **roots = work->dictionary.nodes.items;

	APPEND(work->clauses, {stored, rule});
	if (!rule->programs.count)
		APPEND(roots[KRSI_ROOT_PROGRAMS]->clauses, index);
	if (!rule->programs.count || rule->verdict == KRSI_ALLOW)
		APPEND(roots[KRSI_ROOT_ANY_PROGRAM]->clauses, index);
	if (!rule->has_target || rule->verdict != KRSI_ALLOW)
		APPEND(roots[KRSI_ROOT_UNKNOWN]->clauses, index);
	for (int root = 0; root <= KRSI_ROOT_IPV6 && !rule->has_target; root++)
		if (root != KRSI_ROOT_PROGRAMS)
			APPEND(roots[root]->clauses, index);
	for (int root = KRSI_ROOT_FROM_IPV4; root <= KRSI_ROOT_FROM_IPV6 && !rule->has_sources; root++)
		APPEND(roots[root]->clauses, index);
	FOR_EACH(source, rule->sources) {
		struct name_node *node;

		if (is_too_large(work))
			break;
		node = dictionary_network(&work->dictionary, KRSI_ROOT_FROM_IPV4, &source->network);
		work->actor_clauses++;
		APPEND(node->clauses, index);
	}
	FOR_EACH(program, rule->programs) {
		struct name_node *node;

		if (is_too_large(work))
			break;
		node = dictionary_path(&work->dictionary, KRSI_ROOT_PROGRAMS, *program);
		work->actor_clauses++;
		APPEND(node->clauses, index);
	}
	return index;
}

static int compare_ports(const void *first, const void *second)
{
	const struct ports *a = &((const struct endpoint *)first)->ports,
			   *b = &((const struct endpoint *)second)->ports;

	return a->first != b->first ? a->first - b->first : a->last - b->last;
}

static void add_network(struct compiler *work, const struct network *network, uint32_t clause)
{
	struct name_node *node = dictionary_network(&work->dictionary, KRSI_ROOT_IPV4, network);

	APPEND(node->clauses, clause);
}

/* One clause for each port range, or "A:80,B:443" would allow A:443. */
static void add_network_clauses(struct compiler *work, const struct policy *policy, const struct resolved_rule *rule)
{
	uint32_t clause = 0;

	qsort(rule->endpoints.items, rule->endpoints.count, sizeof(struct endpoint), compare_ports);
	FOR_EACH(endpoint, rule->endpoints) {
		if (endpoint == rule->endpoints.items || compare_ports(endpoint - 1, endpoint))
			clause = add_clause(work, policy, rule, endpoint->ports);
		add_network(work, &endpoint->network, clause);
		/* A wildcard listener listens on the address too; an IPv6 one, on IPv4 as well. */
		if (rule->op == KRSI_OP_LISTEN && rule->verdict != KRSI_ALLOW) {
			add_network(work, &(struct network){.version = 6, .length = 128}, clause);
			if (endpoint->network.version == 4)
				add_network(work, &(struct network){.version = 4, .length = 32}, clause);
		}
	}
}

static void guard_parents(struct dictionary *dictionary, struct name_node *node, uint32_t clause)
{
	while ((node = node->parent)) {
		struct name_node *beneath = dictionary_beneath(dictionary, node);

		if (beneath->clauses.count && beneath->clauses.items[beneath->clauses.count - 1] == clause)
			return;
		APPEND(beneath->clauses, clause);
	}
}

static void add_path_clause(struct compiler *work, const struct policy *policy, const struct resolved_rule *rule)
{
	uint32_t clause = add_clause(work, policy, rule, ALL_PORTS);
	struct dictionary *dictionary = &work->dictionary;

	FOR_EACH(path, rule->paths) {
		struct name_node *node;

		if (is_too_large(work))
			break;
		node = **path == '@' ? dictionary_name(dictionary, dictionary->nodes.items[KRSI_ROOT_ABSTRACT],
						       *path + 1, strlen(*path + 1))
				     : dictionary_path(dictionary, KRSI_ROOT_FILES, *path);
		APPEND(node->clauses, clause);
		if (rule->op == KRSI_OP_WRITE && rule_denies(rule))
			guard_parents(dictionary, node, clause);
	}
}

static bool decides_all_but_first_mask(const struct resolved_rule *rule)
{
	return rule->verdict == KRSI_ALLOW && !rule->programs.count && !rule->has_sources &&
	       rule->masks[1] == KRSI_ALL_VALUES;
}

/* The first mask's values that some rule for the operation might deny or audit. */
static uint64_t watched_values(const struct policy *policy, enum krsi_op op)
{
	uint64_t watched = 0, allowed[MAX_PROFILES + 1] = {0};

	FOR_EACH(rule, policy->rules) {
		if (rule->op != op)
			continue;
		if (rule->verdict != KRSI_ALLOW)
			watched |= rule->masks[0] & ~allowed[rule->profile];
		else if (!rule->has_target && decides_all_but_first_mask(rule))
			allowed[rule->profile] |= rule->masks[0];
	}
	return watched;
}

/* A rule's port ranges may overlap, and an audit must still count once. */
static void set_resume_points(const struct compiler *work, uint32_t first)
{
	uint32_t next_rule = (uint32_t)work->clauses.count, next_profile = next_rule;

	for (uint32_t i = next_rule; i-- > first;) {
		struct clause *clause = &work->clauses.items[i];

		clause->stored.resume = clause->rule->verdict == KRSI_AUDIT ? next_rule : next_profile;
		if (i > first && clause[-1].rule != clause->rule)
			next_rule = i;
		if (i > first && clause[-1].rule->profile != clause->rule->profile)
			next_profile = i;
	}
}

static void add_operation(struct compiler *work, const struct policy *policy, enum krsi_op op)
{
	struct krsi_policy *compiled = &work->table->policy;
	uint32_t first = (uint32_t)work->clauses.count;

	compiled->filter.watched[op] = watched_values(policy, op);
	if (!compiled->filter.watched[op])
		return;
	compiled->filter.needs |= 1U << op;
	FOR_EACH(rule, policy->rules) {
		if (rule->op != op)
			continue;
		if (rule->endpoints.count)
			add_network_clauses(work, policy, rule);
		else
			add_path_clause(work, policy, rule);
		compiled->filter.target_ops |= (krsi_op_set)rule->has_target << op;
		compiled->filter.program_ops |= (krsi_op_set)(rule->programs.count > 0) << op;
		if (rule->is_enforced && rule->paths.count)
			compiled->filter.needs |= KRSI_NEEDS_FIXED_NAMES;
		if (rule->rule->values[SELECTOR_SIGNED_BY].count)
			compiled->filter.needs |= KRSI_NEEDS_DIGESTS;
		if (rule->flags & KRSI_IS_DETAILED)
			compiled->filter.needs |= KRSI_NEEDS_DETAIL;
		if (op == KRSI_OP_CONNECT && rule->masks[1] != KRSI_ALL_VALUES)
			compiled->filter.needs |= KRSI_NEEDS_PEERS;
	}
	compiled->clauses_of[op].first = first;
	compiled->clauses_of[op].end = (uint32_t)work->clauses.count;
	set_resume_points(work, first);
}

/* connect looks up where a packet goes, and accept where it is from. */
static void add_hosts(struct dictionary *dictionary, enum krsi_host kind, endpoints hosts)
{
	FOR_EACH(host, hosts) {
		if (kind & (KRSI_OWN_HOST | KRSI_JOB_HOST))
			dictionary_network(dictionary, KRSI_ROOT_IPV4, &host->network)->host |= kind;
		if (kind != KRSI_JOB_HOST)
			dictionary_network(dictionary, KRSI_ROOT_FROM_IPV4, &host->network)->host |= kind;
	}
}

static void add_neighbours(struct compiler *work, const struct neighbours *neighbours)
{
	struct krsi_policy *compiled = &work->table->policy;

	for (int bit = 0; bit < HOST_KINDS; bit++)
		add_hosts(&work->dictionary, 1 << bit, neighbours->hosts[bit]);
	compiled->job = compiled->job ?: neighbours->job;
	compiled->slurm_uid = compiled->slurm_uid ?: neighbours->slurm_uid;
	compiled->filter.needs |= neighbours->vouches ? KRSI_NEEDS_VOUCHING : 0;
}

static struct set *new_set(const struct compiler *work)
{
	struct set *set = allocate(sizeof(*set) + work->set_size);

	set->size = work->set_size;
	return set;
}

static int compare_sets(const void *a, const void *b)
{
	return memcmp(((const struct set *)a)->words, ((const struct set *)b)->words, ((const struct set *)a)->size);
}

/* Returns the first cell of the scratch set. Equal sets are stored once. */
static uint32_t store_set(struct compiler *work)
{
	struct set **found = tsearch(work->scratch, &work->sets, compare_sets), *set = work->scratch;

	if (!found)
		abort();
	if (*found != set)
		return (*found)->cell;
	set->cell = (uint32_t)work->table->cells.count;
	for (size_t at = 0; at < set->size; at += sizeof(union krsi_cell))
		APPEND(work->table->cells, *(const union krsi_cell *)((const char *)set->words + at));
	work->scratch = new_set(work);
	return set->cell;
}

static void load_set(struct compiler *work, uint32_t cell)
{
	if (cell)
		memcpy(work->scratch->words, &work->table->cells.items[cell], work->set_size);
	else
		memset(work->scratch->words, 0, work->set_size);
}

static void note_watched(struct krsi_match *match, const struct clause *clause)
{
	bool first = !(match->watched & KRSI_OP_BIT(CONNECT));

	match->watched |= 1U << clause->rule->op;
	if (clause->rule->op == KRSI_OP_CONNECT && (first || clause->stored.first_port < match->first_port))
		match->first_port = clause->stored.first_port;
	if (clause->rule->op == KRSI_OP_CONNECT && (first || clause->stored.last_port > match->last_port))
		match->last_port = clause->stored.last_port;
}

static void find_watched(const struct compiler *work, struct krsi_match *match)
{
	const uint64_t *words = work->scratch->words;
	size_t resume = 0;

	for (size_t word = 0; word < work->set_size / sizeof(*words); word++) {
		for (uint64_t bits = words[word]; bits; bits &= bits - 1) {
			size_t index = word * 64 + krsi_lowest_bit(bits);
			const struct clause *clause = &work->clauses.items[index];

			if (index < resume)
				continue;
			if (clause->rule->verdict != KRSI_ALLOW)
				note_watched(match, clause);
			else if (decides_all_but_first_mask(clause->rule) &&
				 clause->rule->masks[0] == KRSI_ALL_VALUES && !clause->stored.first_port)
				resume = clause->stored.resume;
		}
	}
}

static void match_node(struct compiler *work, struct name_node *node)
{
	struct krsi_match *match = &node->match;

	if (node->parent && !node->clauses.count) {
		*match = node->parent->match;
	} else {
		load_set(work, node->parent ? node->parent->match.set : 0);
		FOR_EACH(clause, node->clauses)
			work->scratch->words[*clause / 64] |= KRSI_BIT(*clause % 64);
		find_watched(work, match);
		match->set = store_set(work);
		load_set(work, match->set);
		for (size_t i = 0; i < work->set_size / sizeof(uint64_t); i++)
			work->scratch->words[i] &= work->naming->words[i];
		match->enforced_set = store_set(work);
	}
	match->host = node->host | (node->parent ? node->parent->match.host : 0);
	match->node = node->has_entries ? node->id : 0;
	if (node->names)
		match->names = node->names;
}

static void keep_set(void *set)
{
	(void)set;
}

static bool match_nodes(struct compiler *work)
{
	work->set_size = (work->clauses.count / CELL_BITS + 1) * sizeof(union krsi_cell);
	work->scratch = new_set(work);
	work->naming = new_set(work);
	for (size_t i = 0; i < work->clauses.count; i++)
		if (work->clauses.items[i].rule->is_enforced && work->clauses.items[i].rule->paths.count)
			work->naming->words[i / 64] |= KRSI_BIT(i % 64);

	FOR_EACH(node, work->dictionary.nodes)
		if (!is_too_large(work))
			match_node(work, *node);
	tdestroy(work->sets, keep_set);
	for (size_t i = work->dictionary.nodes.count; i-- > KRSI_ROOT_COUNT;) {
		struct name_node *node = work->dictionary.nodes.items[i];

		node->match.is_fixed |= node->match.enforced_set != node->parent->match.enforced_set;
		node->parent->match.is_fixed |= node->match.is_fixed;
	}
	return check_size(work);
}

bool compile(const struct policy *policy, struct table *table)
{
	struct compiler work = {.table = table};
	struct krsi_policy *compiled = &table->policy;
	struct name_node *proc, *sys;

	*table = (struct table){.rule_count = policy->rules.count};
	dictionary_begin(&work.dictionary);
	FOR_EACH_OP(op, KRSI_ALL_OPS)
		add_operation(&work, policy, op);
	FOR_EACH(neighbours, policy->neighbours)
		add_neighbours(&work, neighbours);
	for (int feature = 0; feature < KRSI_FEATURE_COUNT; feature++)
		if (compiled->filter.watched[KRSI_OP_KERNEL] & KRSI_BIT(feature))
			compiled->filter.needs |= KRSI_NEEDS_FEATURE(feature);
	proc = dictionary_path(&work.dictionary, KRSI_ROOT_FILES, "/proc");
	sys = dictionary_path(&work.dictionary, KRSI_ROOT_FILES, "/sys");
	dictionary_close(&work.dictionary, compiled);

	while (table->cells.count < KRSI_PAGE_CELLS)
		APPEND(table->cells, {0});
	compiled->clauses = (__u32)table->cells.count;
	FOR_EACH(clause, work.clauses) {
		APPEND(table->cells, {0});
		table->cells.items[table->cells.count - 1].clause = clause->stored;
	}
	if (!check_size(&work) || !match_nodes(&work))
		return false;
	for (int root = 0; root < KRSI_ROOT_COUNT; root++)
		compiled->roots[root] = work.dictionary.nodes.items[root]->match;
	compiled->roots[KRSI_ROOT_PROC] = proc->match;
	compiled->roots[KRSI_ROOT_SYS] = sys->match;
	if (!dictionary_write(&work.dictionary, table) || !check_size(&work))
		return false;
	while (table->cells.count % KRSI_PAGE_CELLS)
		APPEND(table->cells, {0});
	return true;
}
