/*
 * Rules become clauses, and each path or address gets the set of clauses that it satisfies. What can
 * be decided for a whole place is decided here, so that the kernel can usually stop at the look-up.
 */
#include <search.h>
#include <stdlib.h>

#include "policy/dictionary.h"
#include "policy/resolve.h"

#define MAX_TABLE_CELLS (4 << 20) /* 256 MiB */
#define CELL_BITS (64 * KRSI_CELL_WORDS)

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
};

static uint32_t add_clause(struct compiler *work, const struct policy *policy, const struct resolved_rule *rule,
			   struct ports ports)
{
	struct krsi_clause stored = {.choices = {rule->choices[0], rule->choices[1]},
				     .rule = (__u16)(rule - policy->rules.items),
				     .first_port = ports.first,
				     .last_port = ports.last,
				     .verdict = (__u8)rule->verdict,
				     .error = (__u8)rule->rule->error};
	uint32_t index = (uint32_t)work->clauses.count;
	struct word **roots = work->dictionary.words.items;

	APPEND(work->clauses, {stored, rule});
	if (!rule->programs.count)
		APPEND(roots[KRSI_ROOT_PROGRAMS]->clauses, index);
	if (!rule->has_target || rule->verdict != KRSI_ALLOW)
		APPEND(roots[KRSI_ROOT_UNKNOWN]->clauses, index);
	for (int root = 0; root < KRSI_ROOT_COUNT && !rule->has_target; root++)
		if (root != KRSI_ROOT_PROGRAMS)
			APPEND(roots[root]->clauses, index);
	FOR_EACH(program, rule->programs) {
		struct word *word = dictionary_path(&work->dictionary, KRSI_ROOT_PROGRAMS, *program);

		APPEND(word->clauses, index);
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
	struct word *word = dictionary_network(&work->dictionary, network);

	APPEND(word->clauses, clause);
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

static void add_path_clause(struct compiler *work, const struct policy *policy, const struct resolved_rule *rule)
{
	uint32_t clause = add_clause(work, policy, rule, ALL_PORTS);
	struct dictionary *dictionary = &work->dictionary;

	FOR_EACH(path, rule->paths) {
		struct word *word = **path == '@'
					    ? dictionary_name(dictionary, dictionary->words.items[KRSI_ROOT_ABSTRACT],
							      *path + 1, strlen(*path + 1))
					    : dictionary_path(dictionary, KRSI_ROOT_FILES, *path);

		APPEND(word->clauses, clause);
	}
}

static bool decides_all_but_first_lane(const struct resolved_rule *rule)
{
	return rule->verdict == KRSI_ALLOW && !rule->programs.count && rule->choices[1] == KRSI_ALL_CHOICES;
}

/* The first-lane values that some rule for the operation might deny or audit. */
static uint64_t loud_choices(const struct policy *policy, unsigned op)
{
	uint64_t loud = 0, allowed[MAX_PROFILES] = {0};

	FOR_EACH(rule, policy->rules) {
		if (rule->op != op)
			continue;
		if (rule->verdict != KRSI_ALLOW)
			loud |= rule->choices[0] & ~allowed[rule->profile];
		else if (!rule->has_target && decides_all_but_first_lane(rule))
			allowed[rule->profile] |= rule->choices[0];
	}
	return loud;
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

static void add_operation(struct compiler *work, const struct policy *policy, unsigned op)
{
	struct krsi_policy *compiled = &work->table->policy;
	uint32_t first = (uint32_t)work->clauses.count;

	compiled->ops[op].loud = loud_choices(policy, op);
	if (!compiled->ops[op].loud)
		return;
	compiled->needs |= 1U << op;
	FOR_EACH(rule, policy->rules) {
		if (rule->op != op)
			continue;
		if (rule->endpoints.count)
			add_network_clauses(work, policy, rule);
		else
			add_path_clause(work, policy, rule);
		compiled->target_ops |= (__u16)(rule->has_target << op);
		compiled->program_ops |= (__u16)((rule->programs.count > 0) << op);
		if (rule->is_enforced && rule->paths.count)
			compiled->needs |= KRSI_NEEDS_FIXED_NAMES;
		if (rule->rule->values[SELECTOR_SIGNED_BY].count)
			compiled->needs |= KRSI_NEEDS_DIGESTS;
	}
	compiled->ops[op].first = first;
	compiled->ops[op].end = (uint32_t)work->clauses.count;
	set_resume_points(work, first);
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

static void note_loud(struct krsi_place *place, const struct clause *clause)
{
	bool first = !(place->loud & KRSI_OP_BIT(CONNECT));

	place->loud |= (__u16)(1U << clause->rule->op);
	if (clause->rule->op == KRSI_OP_CONNECT && (first || clause->stored.first_port < place->first_loud_port))
		place->first_loud_port = clause->stored.first_port;
	if (clause->rule->op == KRSI_OP_CONNECT && (first || clause->stored.last_port > place->last_loud_port))
		place->last_loud_port = clause->stored.last_port;
}

static void find_loudness(const struct compiler *work, struct krsi_place *place)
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
				note_loud(place, clause);
			else if (decides_all_but_first_lane(clause->rule) &&
				 clause->rule->choices[0] == KRSI_ALL_CHOICES && !clause->stored.first_port)
				resume = clause->stored.resume;
		}
	}
}

static void place_word(struct compiler *work, struct word *word)
{
	struct krsi_place *place = &word->place;

	if (word->parent && !word->clauses.count) {
		*place = word->parent->place;
	} else {
		load_set(work, word->parent ? word->parent->place.set : 0);
		FOR_EACH(clause, word->clauses)
			work->scratch->words[*clause / 64] |= KRSI_BIT(*clause % 64);
		find_loudness(work, place);
		place->set = store_set(work);
		load_set(work, place->set);
		for (size_t i = 0; i < work->set_size / sizeof(uint64_t); i++)
			work->scratch->words[i] &= work->naming->words[i];
		place->kind = store_set(work);
	}
	place->node = word->has_entries ? word->id : 0;
}

static void keep_set(void *set)
{
	(void)set;
}

static bool guards_writes(const struct compiler *work, const struct word *word)
{
	FOR_EACH(clause, word->clauses) {
		const struct resolved_rule *rule = work->clauses.items[*clause].rule;

		if (rule->op == KRSI_OP_WRITE && rule->verdict == KRSI_DENY)
			return true;
	}
	return false;
}

static bool place_words(struct compiler *work)
{
	work->set_size = (work->clauses.count / CELL_BITS + 1) * sizeof(union krsi_cell);
	work->scratch = new_set(work);
	work->naming = new_set(work);
	for (size_t i = 0; i < work->clauses.count; i++)
		if (work->clauses.items[i].rule->is_enforced && work->clauses.items[i].rule->paths.count)
			work->naming->words[i / 64] |= KRSI_BIT(i % 64);

	FOR_EACH(word, work->dictionary.words)
		if (work->table->cells.count <= MAX_TABLE_CELLS)
			place_word(work, *word);
	tdestroy(work->sets, keep_set);
	for (size_t i = work->dictionary.words.count; i-- > KRSI_ROOT_COUNT;) {
		struct word *word = work->dictionary.words.items[i];

		word->place.fixed |= word->place.kind != word->parent->place.kind;
		word->parent->place.fixed |= word->place.fixed;
		word->parent->place.guards_entries |= word->place.guards_entries || guards_writes(work, word);
	}
	return work->table->cells.count <= MAX_TABLE_CELLS ||
	       fail("the policy needs more than the limit of 256 MiB in the kernel; use fewer distinct port ranges");
}

bool compile(const struct policy *policy, struct table *table)
{
	struct compiler work = {.table = table};
	struct krsi_policy *compiled = &table->policy;
	struct word *proc, *sys;

	*table = (struct table){0};
	dictionary_begin(&work.dictionary);
	FOR_EACH_OP(op, ~0U)
		add_operation(&work, policy, op);
	compiled->needs |= KRSI_NEEDS_FEATURE(0) *
			   (__u32)(compiled->ops[KRSI_OP_KERNEL].loud & (KRSI_BIT(KRSI_FEATURE_MODULE + 1) - 1));
	proc = dictionary_path(&work.dictionary, KRSI_ROOT_FILES, "/proc");
	sys = dictionary_path(&work.dictionary, KRSI_ROOT_FILES, "/sys");
	dictionary_close(&work.dictionary, compiled);

	for (size_t rule = 0; rule <= policy->rules.count; rule += KRSI_CELL_WORDS)
		APPEND(table->cells, {0});
	compiled->clauses = (__u32)table->cells.count;
	FOR_EACH(clause, work.clauses) {
		APPEND(table->cells, {0});
		table->cells.items[table->cells.count - 1].clause = clause->stored;
	}
	if (!place_words(&work))
		return false;
	for (int root = 0; root < KRSI_ROOT_COUNT; root++)
		compiled->roots[root] = work.dictionary.words.items[root]->place;
	compiled->roots[KRSI_ROOT_PROC] = proc->place;
	compiled->roots[KRSI_ROOT_SYS] = sys->place;
	return dictionary_write(&work.dictionary, table);
}
