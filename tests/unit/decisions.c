/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The compiled tables against the rules that they came from, read one by one. */
#include "unit.h"

#include <stdlib.h>

#include "compile/explain.h"
#include "compile/resolve.h"
#include "ioctls.h"
#include "util/files.h"

#define ROUNDS 150
#define QUESTIONS 200
#define PICK(array) (array)[lrand48() % (long)COUNT_OF(array)]

static const char *random_path(void)
{
	static const char *const names[] = {
		"1", "2", "3", "ab", "a-name-of-exactly-thirty-two-byt", "a-name-of-exactly-thirty-two-bytes+"};
	const char *path = "/krsi-unit-test";

	for (long depth = lrand48() % 5; depth > 0; depth--)
		path = format("%s/%s", path, PICK(names));
	return path;
}

static const char *random_address(void)
{
	return lrand48() % 2 ? format("10.%ld.0.%ld", lrand48() % 2 * 128, lrand48() % 4)
			     : format("2001:db8:%ld::%ld", lrand48() % 2, lrand48() % 4);
}

static const char *random_endpoint(bool has_ports)
{
	static const char *const ports[] = {"", ":1", ":2-3", ":1-2"};
	const char *address = random_address();

	return format("[%s/%ld]%s", address,
		      strchr(address, ':') ? 128 - lrand48() % 3 * (lrand48() % 64)
					   : 32 - lrand48() % 3 * (lrand48() % 16),
		      has_ports ? PICK(ports) : "");
}

static struct profile random_profile(void)
{
	static const unsigned ops[] = {KRSI_OP_BIT(READ), KRSI_OP_BIT(READ) | KRSI_OP_BIT(WRITE), KRSI_OP_BIT(CONNECT),
				       KRSI_OP_BIT(ACCEPT)};
	static const long sizes[] = {2, 12, 200};
	struct profile profile = {.name = "p", .audit_mode = lrand48() % 4 ? SET_OFF : SET_ON};

	for (long left = PICK(sizes); left > 0; left--) {
		struct rule rule = {.id = "r",
				    .origin = "",
				    .verdict = (enum krsi_verdict)(lrand48() % 3),
				    .ops = PICK(ops),
				    .error = 1 + (int)(lrand48() % 9)};
		bool accepts = rule.ops == KRSI_OP_BIT(ACCEPT), connects = accepts || rule.ops == KRSI_OP_BIT(CONNECT);

		for (long values = lrand48() % 20 ? 1 + lrand48() % 3 : 0; values > 0; values--)
			assert_ok(rule_add_value(&rule,
						 accepts    ? SELECTOR_ON
						 : connects ? SELECTOR_TO
							    : SELECTOR_PATH,
						 connects ? random_endpoint(true) : random_path()));
		if (connects && lrand48() % 3 == 0)
			assert_ok(rule_add_value(&rule, SELECTOR_PROTOCOL, "udp"));
		if (connects && lrand48() % 3 == 0)
			assert_ok(rule_add_value(&rule, SELECTOR_PEER, lrand48() % 2 ? "job" : "outside"));
		for (long values = accepts ? lrand48() % 3 : 0; values > 0; values--)
			assert_ok(rule_add_value(&rule, SELECTOR_FROM, random_endpoint(false)));
		if (!accepts && lrand48() % 5 == 0)
			assert_ok(rule_add_value(&rule, SELECTOR_PROGRAM, random_path()));
		APPEND(profile.rules, rule);
	}
	return profile;
}

static bool any_holds(strings trees, const char *path)
{
	FOR_EACH(tree, trees)
		if (path_beneath(path, *tree))
			return true;
	return !trees.count;
}

static bool any_reaches(strings endpoints, const struct network *address, unsigned port)
{
	struct endpoint_text to;

	FOR_EACH(text, endpoints)
		if (endpoint_parse(*text, &to) && network_contains(&to.network, address) && port >= to.ports.first &&
		    port <= to.ports.last)
			return true;
	return !endpoints.count;
}

static bool has_choice(const strings *values, enum selector_id id, const struct question *question)
{
	return !values[id].count ||
	       (question->masks[selector_mask(question->op, id)] & KRSI_BIT(find_choice(id, values[id].items[0])));
}

static bool matches(const struct resolved_rule *resolved, const struct question *question)
{
	const strings *values = resolved->rule->values;

	return resolved->op == question->op && any_reaches(values[SELECTOR_TO], &question->address, question->port) &&
	       any_reaches(values[SELECTOR_ON], &question->address, question->port) &&
	       any_reaches(values[SELECTOR_FROM], &question->source, 0) &&
	       any_holds(values[SELECTOR_PROGRAM], question->program) &&
	       (!question->path || any_holds(values[SELECTOR_PATH], question->path)) &&
	       has_choice(values, SELECTOR_PROTOCOL, question) && has_choice(values, SELECTOR_PEER, question);
}

static void check_answer(const struct policy *policy, const struct table *table, const struct question *question)
{
	struct answer answer = explain(table, question);
	size_t decided = SIZE_MAX, at = 0;
	int error = 0;

	FOR_EACH(rule, policy->rules) {
		if (error || rule->profile == decided || !matches(rule, question))
			continue;
		while (at < answer.rules.count && policy->rules.items[answer.rules.items[at]].verdict == KRSI_ALLOW)
			at++;
		if (rule->verdict != KRSI_ALLOW) {
			assert_true(answer.is_watched && at < answer.rules.count);
			assert_int_equal(answer.rules.items[at++], rule - policy->rules.items);
		}
		decided = rule->verdict == KRSI_AUDIT ? decided : rule->profile;
		error = rule->verdict == KRSI_DENY ? rule->rule->error : 0;
	}
	for (; at < answer.rules.count; at++)
		assert_int_equal(policy->rules.items[answer.rules.items[at]].verdict, KRSI_ALLOW);
	assert_int_equal(answer.error, error);
}

/* A rename that is let through must leave the file, and anything beneath it, with the verdicts that it had. */
static void check_rename(const struct table *table, struct question question)
{
	const char *from = random_path(), *to = random_path(), *inside = random_path() + strlen("/krsi-unit-test");
	int before;

	question.path = format("%s%s", from, inside);
	before = explain(table, &question).error;
	question.path = format("%s%s", to, inside);
	if (!explain_crosses_rules(table, from, to))
		assert_int_equal(explain(table, &question).error, before);
}

TEST(tables_agree_with_their_rules)
{
	static const unsigned ops[] = {KRSI_OP_READ, KRSI_OP_WRITE, KRSI_OP_CONNECT, KRSI_OP_ACCEPT};

	srand48(1);
	for (int round = 0; round < ROUNDS; round++) {
		struct policy policy = {0};
		struct table table;
		SCOPED_POOL;

		for (long left = 1 + lrand48() % MAX_PROFILES; left > 0; left--) {
			struct profile profile = random_profile();

			assert_ok(policy_add(&policy, &profile, &(struct job_facts){0}, &(struct slurm_conf){0}));
		}
		assert_ok(compile(&policy, &table));
		for (int i = 0; i < QUESTIONS; i++) {
			struct question question = {
				PICK(ops), {KRSI_NO_VALUE, KRSI_NO_VALUE}, .program = random_path()};

			if (question.op == KRSI_OP_CONNECT || question.op == KRSI_OP_ACCEPT) {
				assert_ok(network_parse(random_address(), &question.source));
				assert_ok(network_parse(random_address(), &question.address));
				question.port = 1 + (unsigned)(lrand48() % 4);
				question.masks[selector_mask(question.op, SELECTOR_PROTOCOL)] = KRSI_BIT(lrand48() % 2);
				question.masks[selector_mask(question.op, SELECTOR_PEER)] =
					lrand48() % 2 ? KRSI_OWN_JOB : KRSI_OWN_USER;
			} else {
				question.path = random_path();
				check_rename(&table, question);
			}
			check_answer(&policy, &table, &question);
		}
	}
}

TEST(a_job_of_ten_thousand_nodes_reaches_them_and_no_other)
{
	const char *text =
		JSON("{'version': 1, 'rules': [{'allow': 'connect', 'to': '@job-nodes'}, {'deny': 'connect'}]}");
	struct question question = {KRSI_OP_CONNECT, {1, KRSI_NO_VALUE}, .port = 80};
	struct profile profile = {.name = "p"};
	struct slurm_conf conf = {0};
	struct policy policy = {0};
	struct table table;

	APPEND(conf.node_lines, "NodeName=n[0-10239] NodeAddr=198.18.[0-39].[0-255] CPUs=4");
	assert_ok(profile_parse(&profile, "p.json", text, strlen(text)));
	assert_ok(policy_add(&policy, &profile, &(struct job_facts){.node_list = "n[0-9999]"}, &conf) &&
		  compile(&policy, &table));
	for (int node = 0; node < 10240; node++) {
		assert_ok(network_parse(format("198.18.%d.%d", node / 256, node % 256), &question.address));
		assert_int_equal(explain(&table, &question).error != 0, node >= 10000);
	}
}

/* Lustre, BeeGFS and CephFS can't run in the guests. These are their headers' own numbers. */
TEST(ioctls_are_told_apart_by_file_system)
{
	assert_int_equal(krsi_ioctl_effect(LUSTRE_MAGIC, 0x4008669a), KRSI_IOCTL_CHANGES_FILE);	    /* setstripe */
	assert_int_equal(krsi_ioctl_effect(LUSTRE_MAGIC, 0x4008669b), KRSI_IOCTL_HARMLESS);	    /* getstripe */
	assert_int_equal(krsi_ioctl_effect(LUSTRE_MAGIC, 0xc03066f0), KRSI_IOCTL_CHANGES_ENTRY);    /* mkdir */
	assert_int_equal(krsi_ioctl_effect(LUSTRE_MAGIC, 0xc03066f1), KRSI_IOCTL_HARMLESS);	    /* getdirstripe */
	assert_int_equal(krsi_ioctl_effect(LUSTRE_MAGIC, 0x801066f2), KRSI_IOCTL_CHANGES_ANY_FILE); /* rmfid */
	assert_int_equal(krsi_ioctl_effect(BEEGFS_MAGIC, 0x4018661b), KRSI_IOCTL_CHANGES_ENTRY);
	assert_int_equal(krsi_ioctl_effect(CEPHFS_MAGIC, 0x40289705), KRSI_IOCTL_CHANGES_FILE);
	/* BeeGFS's CREATE_FILE is ext4's GET_ENCRYPTION_POLICY. */
	assert_int_equal(krsi_ioctl_effect(BEEGFS_MAGIC, 0x400c6615), KRSI_IOCTL_CHANGES_ANY_FILE);
	assert_int_equal(krsi_ioctl_effect(EXT4_SUPER_MAGIC, 0x400c6615), KRSI_IOCTL_HARMLESS);
}

RUN(T(ioctls_are_told_apart_by_file_system), T(tables_agree_with_their_rules),
    T(a_job_of_ten_thousand_nodes_reaches_them_and_no_other))
