/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/inquiry.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "compile/hosts.h"
#include "compile/paths.h"
#include "trust/manifest.h"
#include "util/files.h"

static const char *const defaults[SELECTOR_COUNT] = {[SELECTOR_FILELESS] = "false",
						     [SELECTOR_PROTOCOL] = "tcp",
						     [SELECTOR_PEER] = "outside",
						     [SELECTOR_SIGNALS] = "TERM",
						     [SELECTOR_STICKY] = "false"};

static const char *real_path(const struct inquiry *inquiry, const char *path)
{
	char directory[PATH_MAX];

	if (*path == '@')
		return path;
	if (inquiry->facts.is_sample)
		return format(
			"/%s",
			join(words(*path == '/' ? path : format("%s/%s", inquiry->facts.workdir, path), "/"), "/"));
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
	if (!resolve_hosts((host_requests){&request, 1}, &inquiry->facts, &inquiry->node->conf, &ignored) ||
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
	CLOSED int file = named || !inquiry->question.path || inquiry->facts.is_sample
				  ? -1
				  : open(inquiry->question.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	strings manifests = inquiry->policy.manifests;
	struct manifest manifest;
	struct digest digest;
	bool is_hashed = file >= 0 && manifests.count && digest_descriptor(file, &digest);

	for (size_t i = 0; i < manifests.count; i++) {
		if (is_hashed && !manifest_read(trust_directory(inquiry->node->site.library.policy_dir),
						manifests.items[i], false, NULL, &manifest))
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
		*(id == SELECTOR_PATH ? &question->path : &question->program) = real_path(inquiry, value);
		return true;
	}
	if ((bit = find_choice(id, value)) < 0)
		return false;
	*mask = KRSI_BIT(bit);
	if (id == SELECTOR_PEER && bit != KRSI_PEER_OUTSIDE)
		*mask = bit == KRSI_PEER_JOB ? KRSI_OWN_JOB : KRSI_OWN_USER;
	return true;
}

static bool make_question(struct inquiry *inquiry, const char *operation, const char *target)
{
	int op = find_operation(operation);

	if (op < 0)
		return false;
	inquiry->question = (struct question){.op = op, .masks = {KRSI_NO_VALUE, KRSI_NO_VALUE}};
	inquiry->values[operations[op].main_selector] = target;
	inquiry->question.peer_is_by_address = op == KRSI_OP_CONNECT && !inquiry->values[SELECTOR_PEER];
	if (op == KRSI_OP_ACCEPT)
		inquiry->values[SELECTOR_FROM] = inquiry->from ?: "127.0.0.1";
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		const char *value = inquiry->values[id];

		if (!operation_takes(op, id) && value)
			return fail("%s has no %s", operations[op].name, selectors[id].key);
		if (operation_takes(op, id) && !set_selector(inquiry, id, value ? value : defaults[id]))
			return false;
	}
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

option_specs inquiry_options(struct inquiry *inquiry)
{
	const struct option_spec table[] = {
		{"path", 0, "PATH", "set-mode: the file", .value = &inquiry->values[SELECTOR_PATH]},
		{"from", 0, "PLACE", "write: the file is linked or renamed from here. accept: the caller's address",
		 .value = &inquiry->from},
		{"on", 0, "ADDRESS:PORT", "accept: the job's own", .value = &inquiry->values[SELECTOR_ON]},
		{"protocol", 0, "NAME", "connect, listen, accept: tcp (default), udp, icmp or other",
		 .value = &inquiry->values[SELECTOR_PROTOCOL]},
		{"signal", 0, "NAME", "signal, signalled: which (default TERM)",
		 .value = &inquiry->values[SELECTOR_SIGNALS]},
		{"peer", 0, "WHO", "connect, unix-connect: outside, job, or user (the job's, outside it)",
		 .value = &inquiry->values[SELECTOR_PEER]},
		{"fileless", 0, NULL, "exec: from a memfd or a deleted file", .flag = &inquiry->is_fileless},
		{"sticky", 0, NULL, "set-mode: of a directory that gets the sticky bit too",
		 .flag = &inquiry->is_sticky},
		{"symlink", 0, NULL, "write: the new file is a symlink", .flag = &inquiry->is_symlink},
		{"signed-by", 0, "MANIFEST", "exec: suppose that it is in this manifest",
		 .value = &inquiry->values[SELECTOR_SIGNED_BY]},
		{"program", 0, "PATH", "The program that acts", .value = &inquiry->values[SELECTOR_PROGRAM]},
		{"user", 'u', "NAME", "The job's user (default: you)", .value = &inquiry->user},
		{"account", 'A', "NAME", "The job's account", .value = &inquiry->facts.account},
		{"workdir", 'D', "DIR", "The job's working directory (default: this one)",
		 .value = &inquiry->facts.workdir},
		{"job", 'j', "ID", "The job's id", .value = &inquiry->job},
		{"nodes", 'w', "LIST", "The job's nodes, besides this one", .value = &inquiry->facts.node_list},
	};
	option_specs options = {0};

	for (size_t i = 0; i < COUNT_OF(table); i++)
		APPEND(options, table[i]);
	return options;
}

bool inquiry_describe_job(struct inquiry *inquiry)
{
	struct job_facts *facts = &inquiry->facts;

	if (!parse_number(inquiry->job ?: "1", INT64_MAX, &facts->id))
		return fail("--job takes a number, not '%s'", inquiry->job);
	facts->workdir = facts->workdir ? real_path(inquiry, facts->workdir) : NULL;
	facts->trusted_hosts = inquiry->node->site.trusted_hosts;
	if (!inquiry->user || !facts->is_sample)
		return !inquiry->user || set_user(facts, inquiry->user);
	facts->user = inquiry->user;
	facts->home = format("/home/%s", inquiry->user);
	return true;
}

json_t *inquiry_ask(struct inquiry *inquiry, const char *operation, const char *target)
{
	struct question *question = &inquiry->question;
	struct answer answer;
	struct table table;
	json_t *object;

	inquiry->values[SELECTOR_FILELESS] = inquiry->is_fileless ? "true" : NULL;
	inquiry->values[SELECTOR_STICKY] = inquiry->is_sticky ? "true" : NULL;
	if (!make_question(inquiry, operation, target) || !compile(&inquiry->policy, &table))
		return NULL;
	question->makes_symlink = inquiry->is_symlink && question->op == KRSI_OP_WRITE;
	answer = explain(&table, question);
	object = describe_answer(&inquiry->policy, &answer);
	if (inquiry->from && question->path &&
	    explain_crosses_rules(&table, real_path(inquiry, inquiry->from), question->path)) {
		set_text(object, "verdict", verdicts[KRSI_DENY].name);
		set_text(object, "errno", "EXDEV");
	}
	return object;
}
