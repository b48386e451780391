/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/explain.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "compile/hosts.h"
#include "compile/paths.h"
#include "job/plan.h"
#include "util/files.h"

static const char *const defaults[SELECTOR_COUNT] = {[SELECTOR_FILELESS] = "false",
						     [SELECTOR_PROTOCOL] = "tcp",
						     [SELECTOR_PEER] = "outside",
						     [SELECTOR_SIGNALS] = "TERM",
						     [SELECTOR_STICKY] = "false"};

struct inquiry {
	struct node node;
	struct job_facts facts;
	struct policy policy;
	const char *values[SELECTOR_COUNT];
	struct question question;
};

static const char *real_path(const char *path)
{
	char directory[PATH_MAX];

	if (*path == '@')
		return path;
	return follow_symlinks(
		*path == '/' || !getcwd(directory, sizeof(directory)) ? path : format("%s/%s", directory, path));
}

static bool set_endpoint(struct inquiry *inquiry, enum selector_id id, const char *text)
{
	struct host_request request = {.rule = &(struct rule){.id = "", .origin = ""}, .results = &(endpoints){0}};
	struct question *question = &inquiry->question;
	strings ignored = {0};

	if (!endpoint_parse(text, &request.endpoint))
		return false;
	if (request.endpoint.kind > NAMES_HOST || strchr(text, '/') ||
	    (request.endpoint.ports.first ? request.endpoint.ports.first != request.endpoint.ports.last
					  : question->op == KRSI_OP_CONNECT))
		return fail("give one address and port, such as 10.0.0.1:443 or [2001:db8::1]:22, not '%s'", text);
	if (!resolve_hosts((host_requests){&request, 1}, &inquiry->facts, &inquiry->node.conf, &ignored) ||
	    !request.results->count)
		return fail("'%s' doesn't resolve", text);
	if (id == SELECTOR_FROM) {
		question->source = request.results->items[0].network;
		return true;
	}
	question->address = request.results->items[0].network;
	question->port = request.endpoint.ports.first;
	/* As in the kernel, sending to all zeros reaches loopback. */
	return question->op != KRSI_OP_CONNECT || question->address.high || question->address.low ||
	       network_parse(question->address.version == 4 ? "127.0.0.1" : "::1", &question->address);
}

/* Without --signed-by, the file itself is looked up in each manifest. */
static bool set_signers(struct inquiry *inquiry, const char *named)
{
	CLOSED int file =
		named || !inquiry->question.path ? -1 : open(inquiry->question.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	strings manifests = inquiry->policy.manifests;
	struct manifest manifest;
	struct digest digest;
	bool is_hashed = file >= 0 && manifests.count && digest_descriptor(file, &digest);

	for (size_t i = 0; i < manifests.count; i++) {
		if (is_hashed && !manifest_read(trust_directory(inquiry->node.site.library.policy_dir),
						manifests.items[i], false, &manifest))
			return false;
		if (is_hashed ? manifest_has(&manifest, &digest)
			      : named && contains(split(named, ','), manifests.items[i]))
			inquiry->question.masks[1] |= KRSI_BIT(i);
	}
	return true;
}

static bool set_selector(struct inquiry *inquiry, enum selector_id id, const char *value)
{
	struct question *question = &inquiry->question;
	uint64_t *mask = &question->masks[selector_mask(question->op, id)];
	int bit;

	if (selectors[id].kind == TAKES_MANIFESTS)
		return set_signers(inquiry, value);
	if (!value)
		return true;
	if (selectors[id].kind == TAKES_ENDPOINTS)
		return set_endpoint(inquiry, id, value);
	if (selectors[id].kind == TAKES_PATHS) {
		*(id == SELECTOR_PATH ? &question->path : &question->program) = real_path(value);
		return true;
	}
	if ((bit = find_choice(id, value)) < 0)
		return false;
	*mask = KRSI_BIT(bit);
	if (id == SELECTOR_PEER && bit != KRSI_PEER_OUTSIDE)
		*mask = bit == KRSI_PEER_JOB ? KRSI_OWN_JOB : KRSI_OWN_USER;
	return true;
}

static bool make_question(struct inquiry *inquiry, const char *operation, const char *target, const char *from)
{
	int op = find_operation(operation);

	if (op < 0)
		return false;
	inquiry->question = (struct question){.op = op, .masks = {KRSI_NO_VALUE, KRSI_NO_VALUE}};
	inquiry->values[operations[op].main_selector] = target;
	inquiry->question.peer_is_by_address = op == KRSI_OP_CONNECT && !inquiry->values[SELECTOR_PEER];
	if (op == KRSI_OP_ACCEPT)
		inquiry->values[SELECTOR_FROM] = from ?: "127.0.0.1";
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		const char *value = inquiry->values[id];

		if (!operation_takes(op, id) && value)
			return fail("%s has no %s", operations[op].name, selectors[id].key);
		if (operation_takes(op, id) && !set_selector(inquiry, id, value ? value : defaults[id]))
			return false;
	}
	return true;
}

static bool load_policy(struct inquiry *inquiry, const char *list)
{
	strings blocks, names = take_out_blocks(&inquiry->node.site, list, &blocks);
	struct profile profile;

	inquiry->facts.trusted_hosts = inquiry->node.site.trusted_hosts;
	if (names.count > MAX_PROFILES)
		return fail("a job has at most %d profiles", MAX_PROFILES);
	FOR_EACH(name, names)
		if (!load_named_or_file(&inquiry->node.site, blocks, *name, &profile) ||
		    !policy_add(&inquiry->policy, &profile, &inquiry->facts, &inquiry->node.conf))
			return last_error_code() == ERROR_NO_ACCOUNT ? fail("%s; give one with --account", last_error())
								     : false;
	FOR_EACH(warning, inquiry->policy.warnings)
		complain("warning: %s", *warning);
	return true;
}

static json_t *describe_answer(const struct policy *policy, const struct answer *answer)
{
	json_t *object =
		json_pack("{ss s[]}", "verdict", verdicts[answer->error ? KRSI_DENY : KRSI_ALLOW].name, "rules");

	set_text(object, "errno", answer->error ? errno_name(answer->error) : NULL);
	FOR_EACH(index, answer->rules) {
		const struct resolved_rule *resolved = &policy->rules.items[*index];
		json_t *rule =
			json_pack("{ss ss}", "verdict", verdicts[resolved->verdict].name, "rule", resolved->rule->id);

		set_text(rule, "profile", policy->profiles.items[resolved->profile].name);
		set_text(rule, "origin", resolved->rule->origin);
		set_text(rule, "hint", resolved->rule->hint);
		json_array_append_new(json_object_get(object, "rules"), rule);
		if (resolved->verdict != KRSI_AUDIT)
			set_text(object, "rule", resolved->rule->id);
	}
	return object;
}

static void print_answer(const json_t *object)
{
	json_t *rule;
	size_t index;

	if (get_text(object, "errno"))
		printf("deny (%s)\n", get_text(object, "errno"));
	else
		puts(get_text(object, "rule") ? "allow" : "allow (no rule denies it)");
	json_array_foreach(json_object_get(object, "rules"), index, rule) {
		printf("  %s by rule %s of %s (%s)\n", get_text(rule, "verdict"), printable(get_text(rule, "rule")),
		       printable(get_text(rule, "profile")), printable(get_text(rule, "origin")));
		if (get_text(rule, "hint"))
			printf("    %s\n", printable(get_text(rule, "hint")));
	}
}

int command_explain(const char *about, int count, char **arguments)
{
	struct inquiry inquiry = {.facts = {.uid = getuid(), .node = node_name(), .workdir = current_directory()}};
	const char *user = NULL, *from = NULL, *job = "1", **values = inquiry.values;
	bool as_json = false, fileless = false, sticky = false, symlink = false;
	const struct option_spec options[] = {
		{"path", 0, "PATH", "set-mode: the file", .value = &values[SELECTOR_PATH]},
		{"from", 0, "PLACE", "write: the file is linked or renamed from here. accept: the caller's address",
		 .value = &from},
		{"on", 0, "ADDRESS:PORT", "accept: the job's own", .value = &values[SELECTOR_ON]},
		{"protocol", 0, "NAME", "connect, listen, accept: tcp (default), udp, icmp or other",
		 .value = &values[SELECTOR_PROTOCOL]},
		{"signal", 0, "NAME", "signal, signalled: which (default TERM)", .value = &values[SELECTOR_SIGNALS]},
		{"peer", 0, "WHO", "connect, unix-connect: outside, job, or user (the job's, outside it)",
		 .value = &values[SELECTOR_PEER]},
		{"fileless", 0, NULL, "exec: from a memfd or a deleted file", .flag = &fileless},
		{"sticky", 0, NULL, "set-mode: of a directory that gets the sticky bit too", .flag = &sticky},
		{"symlink", 0, NULL, "write: the new file is a symlink", .flag = &symlink},
		{"signed-by", 0, "MANIFEST", "exec: suppose that it is in this manifest",
		 .value = &values[SELECTOR_SIGNED_BY]},
		{"program", 0, "PATH", "The program that acts", .value = &values[SELECTOR_PROGRAM]},
		{"user", 'u', "NAME", "The job's user (default: you)", .value = &user},
		{"account", 'A', "NAME", "The job's account", .value = &inquiry.facts.account},
		{"workdir", 'D', "DIR", "The job's working directory (default: this one)",
		 .value = &inquiry.facts.workdir},
		{"job", 'j', "ID", "The job's id", .value = &job},
		{"nodes", 'w', "LIST", "The job's nodes, besides this one", .value = &inquiry.facts.node_list},
		JSON_OPTION(as_json),
		{0},
	};
	const char *summary = format(
		"%s\nExamples: connect 10.0.0.1:443; write /etc/motd; set-mode other-write; signal outside; accept user; kernel bpf; keyring /usr/bin/keyctl.\nOperations: %s.",
		about, join(operation_names(), ", "));
	strings operands = parse_options(&(struct usage){"krsi explain", "PROFILE OPERATION TARGET", summary, 3, 3},
					 options, count, arguments);
	struct answer answer;
	struct table table;
	json_t *object;

	values[SELECTOR_FILELESS] = fileless ? "true" : NULL;
	inquiry.facts.workdir = inquiry.facts.workdir ? real_path(inquiry.facts.workdir) : NULL;
	values[SELECTOR_STICKY] = sticky ? "true" : NULL;
	if (!(parse_number(job, INT64_MAX, &inquiry.facts.id) || fail("--job takes a number, not '%s'", job)) ||
	    !configure_read_only(&inquiry.node) || (user && !set_user(&inquiry.facts, user)) ||
	    !load_policy(&inquiry, operands.items[0]) ||
	    !make_question(&inquiry, operands.items[1], operands.items[2], from) || !compile(&inquiry.policy, &table))
		return give_up();
	inquiry.question.makes_symlink = symlink && inquiry.question.op == KRSI_OP_WRITE;
	answer = explain(&table, &inquiry.question);
	object = describe_answer(&inquiry.policy, &answer);
	if (from && inquiry.question.path && explain_crosses_rules(&table, real_path(from), inquiry.question.path)) {
		set_text(object, "verdict", verdicts[KRSI_DENY].name);
		set_text(object, "errno", "EXDEV");
	}
	(as_json ? print_json : print_answer)(object);
	return get_text(object, "errno") ? EXIT_NO : EXIT_YES;
}
