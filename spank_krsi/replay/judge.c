/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/judge.h"

#include "compile/explain.h"

bool judge_prepare(struct judge *judge, profile_list profiles, struct job_facts *job, const struct slurm_conf *conf)
{
	*judge = (struct judge){0};
	FOR_EACH(profile, profiles)
		if (!policy_add(&judge->policy, profile, job, conf))
			return false;
	return compile(&judge->policy, &judge->table);
}

static bool goes_by(const struct policy *policy, enum krsi_op op, enum selector_id id)
{
	FOR_EACH(resolved, policy->rules)
		if (resolved->op == op && resolved->rule->values[id].count)
			return true;
	return false;
}

static bool set_choice(struct question *question, const json_t *event, enum selector_id id)
{
	const struct selector *selector = &selectors[id];
	const char *value = selector->kind != TAKES_BOOLEAN    ? get_text(event, selector->field)
			    : get_flag(event, selector->field) ? "true"
							       : "false";
	uint64_t *mask = &question->masks[selector_mask(question->op, id)];
	int bit = value ? find_choice(id, value) : -1;
	const json_t *uid = json_object_get(
		event, question->op == KRSI_OP_ACCEPT || question->op == KRSI_OP_SIGNALLED ||
				       question->op == KRSI_OP_TRACED || question->op == KRSI_OP_ADJUSTED
			       ? "actor_uid"
			       : "target_uid");

	if (bit < 0)
		return question->peer_is_by_address = id == SELECTOR_PEER && question->op == KRSI_OP_CONNECT;
	*mask = KRSI_BIT(bit);
	if (id == SELECTOR_PEER && bit == KRSI_PEER_JOB)
		*mask = KRSI_OWN_JOB;
	else if (id == SELECTOR_PEER && json_equal(uid, json_object_get(event, "uid")))
		*mask = KRSI_OWN_USER;
	return true;
}

/* Returns false if the event doesn't have it. */
static bool set_selector(struct question *question, const json_t *event, enum selector_id id)
{
	const char *path = get_text_or(event, id == SELECTOR_PROGRAM ? "exe" : "path", "");

	switch (selectors[id].kind) {
	case TAKES_PATHS:
		if (*path == '/' || *path == '@')
			*(id == SELECTOR_PROGRAM ? &question->program : &question->path) = path;
		/* One that has no name matches no path, and one that lost its start could match any. */
		return *path == '/' || *path == '@' || after_prefix(path, "(unnamed)");
	case TAKES_ENDPOINTS:
		question->port = (unsigned)get_number(event, "port");
		return network_parse(get_text_or(event, id == SELECTOR_FROM ? "from" : "address", ""),
				     id == SELECTOR_FROM ? &question->source : &question->address);
	case TAKES_MANIFESTS:
		return false;
	default:
		return set_choice(question, event, id);
	}
}

bool judge_event(const struct judge *judge, const json_t *event, struct judgement *judgement)
{
	int op = find_operation(get_text_or(event, "op", ""));
	struct question question = {(unsigned)op, .masks = {KRSI_NO_VALUE, KRSI_NO_VALUE}};
	struct answer answer;

	if (op < 0)
		return false;
	for (int id = 0; id < SELECTOR_COUNT; id++)
		if (operation_takes(question.op, id) && !set_selector(&question, event, id) &&
		    goes_by(&judge->policy, question.op, id))
			return fail("some records of %s don't say what a rule's '%s' asks", operations[op].name,
				    selectors[id].key);
	answer = explain(&judge->table, &question);
	*judgement = (struct judgement){.verdict = KRSI_ALLOW};
	FOR_EACH(index, answer.rules) {
		const struct resolved_rule *matched = &judge->policy.rules.items[*index];

		judgement->has_recorded_rule |= same(matched->rule->id, get_text(event, "rule"));
		if (matched->verdict == KRSI_AUDIT || judgement->verdict == KRSI_DENY ||
		    (judgement->verdict == KRSI_WOULD_DENY && matched->verdict != KRSI_DENY))
			continue;
		judgement->verdict = matched->verdict;
		judgement->rule = matched->rule->id;
	}
	return true;
}
