/* SPDX-License-Identifier: GPL-2.0-or-later */
/* quarantine and refresh. */
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "accounting/message.h"
#include "cli/cli.h"
#include "cli/courier.h"
#include "job/obey.h"
#include "job/running.h"
#include "site/hostlist.h"
#include "util/digest.h"
#include "util/files.h"

#define SQUEUE_TIMEOUT (60LL * SECOND)
#define DEFAULT_TIMEOUT "120"

struct ordering {
	struct order order;
	struct node node;
	bool is_local, is_for_all, as_json;
	const char *timeout;
	errands errands;
	json_t *results;
	bool has_failed;
};

#define ORDER_OPTIONS(ordering) \
	{"reason", 'r', "TEXT", "Why, for the job's records, which its user can read", \
	 .value = &(ordering).order.reason}, \
		{"local", 0, NULL, "Act on this node alone, and start no step", .flag = &(ordering).is_local}, \
		{"timeout", 't', "SECONDS", "How long a node has to answer (default " DEFAULT_TIMEOUT ")", \
		 .value = &(ordering).timeout}, \
		JSON_OPTION((ordering).as_json)

/* Whoever logged in, however they became root. */
static const char *who_is_root(void)
{
	const struct passwd *user = NULL;
	uint64_t uid;

	if (parse_number(read_file("/proc/self/loginuid", 32, NULL), UINT32_MAX - 1, &uid) && uid)
		return (user = getpwuid((uid_t)uid)) ? format("%s", user->pw_name) : format("%" PRIu64, uid);
	return format("%.64s", getenv("SUDO_USER") ?: "root");
}

/* The job's user will be able to read it, and SQUEUE_USERS and its like would hide jobs. */
static void clear_environment(void)
{
	strings names = words("SLURM_CONF SLURM_CONF_SERVER PATH", " "), kept = {0};

	FOR_EACH(name, names)
		if (getenv(*name))
			APPEND(kept, format("%s=%s", *name, getenv(*name)));
	clearenv();
	FOR_EACH(variable, kept)
		putenv((char *)*variable);
}

static const char *local_command(const struct order *order, const struct slurm_job *job)
{
	return format("krsi %s --local%s%s %" PRId64, order->kind == ORDER_REFRESH ? "refresh" : "quarantine",
		      order->kind == ORDER_LIFT ? " --lift" : "",
		      order->reason ? format(" --reason '%s'", join(split(order->reason, '\''), "'\\''")) : "",
		      job->id);
}

static const char *outcome(enum order_kind kind, bool has_changed)
{
	static const char *const texts[ORDER_KINDS][2] = {{"already in quarantine", "in quarantine"},
							  {"not in quarantine", "out of quarantine"},
							  {"up to date", "refreshed"}};

	return texts[kind][has_changed];
}

static void print_result(const struct ordering *ordering, const struct errand *errand)
{
	json_t *groups = json_object(), *nodes;
	const char *text;

	FOR_EACH(node, errand->nodes) {
		const json_t *answer = json_object_get(errand->answers, *node);

		text = get_text(answer, "problem") ? format("NOT CONFIRMED: %s", get_text(answer, "problem"))
						   : outcome(ordering->order.kind, get_flag(answer, "changed"));
		set_flag(get_or_add(groups, text), *node, true);
	}
	json_object_foreach(groups, text, nodes) {
		strings names = {0};
		const char *name;
		json_t *ignored;

		json_object_foreach(nodes, name, ignored)
			APPEND(names, name);
		printf("%sJob %s on %s: %s\n",
		       ordering->errands.count > 1
			       ? format("[%zu/%zu] ", json_array_size(ordering->results), ordering->errands.count)
			       : "",
		       errand->job.label, printable(join(names, ",")), printable(text));
	}
}

static bool has_ended(const struct ordering *ordering, const struct slurm_job *job)
{
	slurm_jobs now = {0};

	if (ordering->is_local)
		return job->state && !running_records(job->id).count;
	if (!ask_jobs(job->label, SQUEUE_TIMEOUT, &now))
		return false;
	FOR_EACH(one, now)
		if (one->id == job->id && one->restart == job->restart && !same(one->state, "COMPLETING") &&
		    *one->node_list)
			return false;
	return true;
}

static void report(struct errand *errand, void *context)
{
	struct ordering *ordering = context;
	bool is_confirmed = errand->nodes.count, is_over;
	json_t *result = json_pack("{sI}", "job", (json_int_t)errand->job.id), *answer;
	const char *node;

	json_object_foreach(errand->answers, node, answer)
		is_confirmed &= get_flag(answer, "confirmed");
	is_over = !is_confirmed && errand->nodes.count && has_ended(ordering, &errand->job);
	set_text(result, "label", errand->job.label);
	set_flag(result, "confirmed", is_confirmed);
	set_flag(result, "ended", is_over);
	json_object_set(result, "nodes", errand->answers);
	json_array_append_new(ordering->results, result);
	ordering->has_failed |= !is_confirmed && !(is_over && ordering->is_for_all);
	if (ordering->as_json)
		return;
	if (!errand->nodes.count || is_over)
		printf("Job %s %s\n", errand->job.label, is_over ? "has ended" : "is not running");
	else
		print_result(ordering, errand);
	if (errand->lacks_step && !is_over)
		printf("  Where no step can start, run on the node: %s\n",
		       printable(local_command(&ordering->order, &errand->job)));
	fflush(stdout);
}

static bool add_errand(struct ordering *ordering, const struct slurm_job *job)
{
	struct errand errand = {*job, .answers = json_object()};

	FOR_EACH(earlier, ordering->errands)
		if (!ordering->is_for_all && earlier->job.id == job->id)
			return true;
	if (!job->uid && ordering->is_for_all)
		return true;
	if (!same(job->state, "COMPLETING") && *job->node_list && !hostlist_expand(job->node_list, &errand.nodes))
		return false;
	errand.lacks_step = same(job->state, "SUSPENDED");
	FOR_EACH(node, errand.nodes)
		if (errand.lacks_step)
			errand_note(&errand, &(struct answer){*node, "no step can start in a suspended job", false});
	APPEND(ordering->errands, errand);
	return true;
}

static bool find_errands(struct ordering *ordering, strings ids)
{
	const char *every = NULL;

	if (ordering->is_for_all)
		ids = (strings){&every, 1};
	FOR_EACH(id, ids) {
		slurm_jobs found = {0};

		if (!ask_jobs(*id, SQUEUE_TIMEOUT, &found))
			return fail("%s; without the controller, use --local on each node", last_error());
		if (!found.count && *id)
			APPEND(found, {strtoll(*id, NULL, 10), .uid = 1, .label = *id, .node_list = ""});
		FOR_EACH(job, found)
			if (!add_errand(ordering, job))
				return false;
	}
	return true;
}

static void add_local_errands(struct ordering *ordering, jobs *records, const char *id)
{
	int64_t number = strtoll(id, NULL, 10);
	jobs found = strpbrk(id, "_+") ? (jobs){0} : running_records(number);
	slurm_jobs known = {0};

	if (strpbrk(id, "_+") && ask_jobs(id, SQUEUE_TIMEOUT, &known) && known.count == 1)
		found = running_records(number = known.items[0].id);
	if (!found.count)
		APPEND(found, {.id = strpbrk(id, "_+") && known.count != 1 ? 0 : number});
	FOR_EACH(job, found) {
		APPEND(*records, *job);
		APPEND(ordering->errands, {{job->id, .label = id}, .answers = json_object()});
	}
}

static void obey_locally(struct ordering *ordering, strings ids)
{
	jobs all = ordering->is_for_all ? jobs_load() : (jobs){0}, records = {0};

	FOR_EACH(job, all) {
		if (job->kind != JOB_SLURM || !job->uid || job->joins || job->phase == JOB_ENDED)
			continue;
		APPEND(records, *job);
		APPEND(ordering->errands,
		       {{job->id, .label = format("%" PRId64, job->id), .state = "RUNNING"}, .answers = json_object()});
	}
	FOR_EACH(id, ids)
		add_local_errands(ordering, &records, *id);
	umask(077);
	for (size_t i = 0; i < records.count; i++) {
		struct errand *errand = &ordering->errands.items[i];
		struct answer answer;

		ordering->order.job = errand->job.id;
		ordering->order.time = wall_time();
		answer = obey(&ordering->order, &ordering->node, records.items[i]);
		APPEND(errand->nodes, answer.node);
		errand_note(errand, &answer);
		report(errand, ordering);
	}
}

static bool check_ids(struct ordering *ordering, strings ids)
{
	FOR_EACH(id, ids) {
		strings parts = split(*id, strchr(*id, '+') ? '+' : '_');
		uint64_t first, second;

		if (parts.count > 2 || !parse_number(parts.items[0], INT64_MAX, &first) || !first ||
		    (parts.count == 2 && !parse_number(parts.items[1], UINT32_MAX, &second)))
			return fail("'%.80s' is not a job id; write it as Slurm does: 41, 41_3 or 41+1", *id);
		if (first > UINT32_MAX && !ordering->is_local)
			return fail("job %s is not Slurm's; use --local on its node", *id);
	}
	return true;
}

static bool prepare(struct ordering *ordering, strings ids, uint64_t *timeout)
{
	struct order *order = &ordering->order;
	struct node *node = &ordering->node;

	if (!parse_number(ordering->timeout ?: DEFAULT_TIMEOUT, DAY / SECOND, timeout) || !*timeout)
		return fail("--timeout takes a number of seconds, from 1 to %lld", DAY / SECOND);
	if (order->reason && strlen(order->reason) > MAX_REASON_LENGTH)
		return fail("--reason is longer than the limit of %d bytes", MAX_REASON_LENGTH);
	if (!check_ids(ordering, ids))
		return false;
	/* Only a refresh needs the site's line, and a quarantine can't wait for it to be mended. */
	if (!node_configure_from_file(node)) {
		node->complaint = save_error().message;
		site_parse(&node->site, (strings){0}, slurm_conf_plugstack(&node->conf), "the defaults");
	}
	if (!node->conf.found && !ordering->is_local && !slurm_conf_fetch(&node->conf))
		return false;
	if (!node->site.arguments.count && !node->conf.found)
		node->complaint = node->complaint ?: format("can't read %s; set SLURM_CONF", node->conf.path);
	munge_socket = slurm_conf_munge_socket(&node->conf);
	order->id = format("%016" PRIx64, random_id());
	order->by = who_is_root();
	order->from = node_name();
	order->cluster = lower_case(slurm_conf_get(&node->conf, "ClusterName", ""));
	clear_environment();
	return true;
}

static int give_order(struct ordering *ordering, strings operands)
{
	strings ids = operands.count ? split(join(operands, ","), ',') : operands;
	uint64_t timeout;

	ordering->results = json_array();
	if (!need_root(ordering->order.kind == ORDER_REFRESH ? "refresh" : "quarantine") ||
	    !prepare(ordering, ids, &timeout) || (!ordering->is_local && !find_errands(ordering, ids)))
		return give_up();
	if (ordering->is_local)
		obey_locally(ordering, ids);
	else
		courier_deliver(&ordering->order, ordering->errands, (int64_t)timeout * SECOND, report, ordering);
	if (ordering->as_json)
		print_json(json_pack("{sb so}", "ok", !ordering->has_failed, "jobs", ordering->results));
	else if (!ordering->errands.count)
		puts("No user's job is running.");
	return ordering->has_failed ? EXIT_NO : EXIT_YES;
}

int command_quarantine(const char *about, int count, char **arguments)
{
	struct ordering ordering = {0};
	bool lifts = false;
	const struct option_spec options[] = {
		{"lift", 0, NULL, "Give the job back the policy that it had", .flag = &lifts},
		ORDER_OPTIONS(ordering),
		{0}};
	strings operands = parse_options(&(struct usage){"krsi quarantine", "JOB...", about, 1, UNLIMITED}, options,
					 count, arguments);

	ordering.order.kind = lifts ? ORDER_LIFT : ORDER_QUARANTINE;
	return give_order(&ordering, operands);
}

int command_refresh(const char *about, int count, char **arguments)
{
	struct ordering ordering = {.order.kind = ORDER_REFRESH};
	const struct option_spec options[] = {
		{"all", 'a', NULL, "Every running job", .flag = &ordering.is_for_all}, ORDER_OPTIONS(ordering), {0}};
	strings operands = parse_options(&(struct usage){"krsi refresh", "[JOB...]", about, 0, UNLIMITED}, options,
					 count, arguments);

	if (ordering.is_for_all == (operands.count > 0)) {
		set_error("give either some jobs or --all");
		return give_up();
	}
	return give_order(&ordering, operands);
}
