/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/history.h"
#include "cli/profile_text.h"
#include "cli/rows.h"
#include "job/land.h"
#include "records/kept.h"
#include "site/choice.h"

static int print_as(const struct profile *profile, bool as_json)
{
	if (as_json)
		print_json(describe_profile(profile));
	else
		print_profile(profile);
	return EXIT_YES;
}

static int show_profile(const struct node *node, const char *name, bool as_json)
{
	struct profile profile;
	strings blocks, names = take_out_blocks(&node->site, name, &blocks);

	if (!(names.count == 1 || fail("each profile applies on its own; show one at a time, with its blocks")) ||
	    !load_named_or_file(&node->site, blocks, names.items[0], &profile))
		return give_up();
	return print_as(&profile, as_json);
}

static int show_job(struct node *node, struct job_facts *facts, const char *choice, bool as_json)
{
	struct plan plan = {0};
	json_t *object = json_object();
	selection chosen = {0}, exempted = {0};
	bool runs;

	limit_waits(deadline_in(LOOK_UP_TIME));
	if (node->doubt)
		complain("warning: %s", node->doubt);
	node->site.library.skips_owner_checks = false;
	runs = (!choice || (choice = choice_embed_files(&node->site, choice, facts->uid))) &&
	       site_select(&node->site, facts, choice, &chosen, &exempted) && plan_make(&plan, node, facts, chosen);
	set_text(object, "refused", runs ? NULL : last_error());
	json_object_set_new(object, "profiles", selection_json(plan.profiles));
	set_exempted(object, exempted);
	FOR_EACH(fallback, plan.fallbacks)
		APPEND(plan.policy.warnings, *fallback);
	FOR_EACH(gap, plan.gaps)
		APPEND(plan.policy.warnings, format("not audited: %s", *gap));
	set_strings(object, "warnings", plan.policy.warnings);
	if (as_json) {
		print_json(object);
		return runs ? EXIT_YES : EXIT_NO;
	}
	if (plan.profiles.count)
		print_table(json_object_get(object, "profiles"), "name mode reason");
	FOR_EACH(one, exempted)
		printf("Exempt from %s, by %s\n", printable(one->name), printable(one->reason));
	FOR_EACH(warning, plan.policy.warnings)
		printf("warning: %s\n", printable(*warning));
	if (!runs)
		printf("Such a job would be refused: %s\n", printable(get_text(object, "refused")));
	else if (!chosen.count)
		puts("Such a job would have no policy.");
	return runs ? EXIT_YES : EXIT_NO;
}

struct finding {
	struct pool *pool;
	const json_t *found;
};

static bool keep_first(const json_t *record, void *context)
{
	struct finding *finding = context;
	USING_POOL(finding->pool);

	finding->found = json_deep_copy(record);
	return false;
}

static int show_hash(struct archive *archive, const char *hash, bool as_json)
{
	struct history history = {archive, .pool = pool_current()};
	struct finding finding = {.pool = pool_current()};
	const struct profile *profile;
	const json_t *entry;

	if (!is_hash(hash, SHORTEST_HASH)) {
		set_error(
			"'%.80s' is not a profile's hash; give at least its first %d digits, as krsi show --job prints them",
			hash, SHORTEST_HASH);
		return give_up();
	}
	archive->query.profile = hash;
	archive->query.no_events = true;
	if (!archive_read(archive, keep_first, &finding) && !finding.found)
		return give_up();
	if (!(entry = profile_with_hash(finding.found, hash)))
		return archive_found_nothing(archive);
	profile = history_profile(
		&history, &(struct chosen){get_text_or(entry, "name", "?"), .sha256 = get_text(entry, "sha256")},
		get_number(finding.found, "uid"));
	return profile ? print_as(profile, as_json) : give_up();
}

static void keep_policies(const struct tally *tally, void *context)
{
	struct finding *finding = context;
	const json_t *answer = json_pack("{sO* sO* sO* so}", "job", json_object_get(tally->about, "job"), "alias",
					 json_object_get(tally->about, "alias"), "uid",
					 json_object_get(tally->about, "uid"), "policies", policies_of(tally));
	USING_POOL(finding->pool);

	finding->found = json_deep_copy(answer);
}

static void print_policy(const json_t *answer, const json_t *policy)
{
	const json_t *profiles = json_object_get(policy, "profiles");

	printf("Job %s, from %s on %s%s:\n", job_label(answer), cell_text(json_object_get(policy, "time")),
	       cell_text(json_object_get(policy, "nodes")),
	       get_text(policy, "change") ? format(", after a %s", printable(get_text(policy, "change"))) : "");
	if (json_array_size(profiles))
		print_table(profiles, "name mode reason sha256");
	else
		puts("No policy.");
	printf("Variables: %s\n\n", printable(variables_phrase(json_object_get(policy, "variables"))));
}

static int show_past_job(struct archive *archive, bool as_json)
{
	struct history history = {archive, .pool = pool_current()};
	struct finding finding = {.pool = pool_current()};
	json_t *texts = json_object(), *policy;
	LIST(const struct profile *) profiles = {0};
	int status = EXIT_YES;
	size_t index;

	archive->query.no_events = true;
	if (!(archive->query.jobs.count == 1 || fail("give one job")) ||
	    !archive_tally(archive, keep_policies, &finding))
		return give_up();
	if (!finding.found)
		return archive_found_nothing(archive);
	if (!json_array_size(json_object_get(finding.found, "policies"))) {
		complain("job %s has no start on record, as when it was refused; see krsi why",
			 job_label(finding.found));
		return EXIT_NO;
	}
	json_array_foreach(json_object_get(finding.found, "policies"), index, policy) {
		selection had = selection_from_json(json_object_get(policy, "profiles"));

		FOR_EACH(chosen, had) {
			const struct profile *profile;

			if (!chosen->sha256 || json_object_get(texts, chosen->sha256))
				continue;
			if ((profile = history_profile(&history, chosen, get_number(finding.found, "uid"))))
				APPEND(profiles, profile);
			else
				status = give_up();
			json_object_set_new(texts, chosen->sha256, profile ? describe_profile(profile) : json_null());
		}
		if (!as_json)
			print_policy(finding.found, policy);
	}
	json_object_set_new((json_t *)finding.found, "profiles", texts);
	if (as_json)
		print_json(finding.found);
	for (size_t i = 0; !as_json && i < profiles.count; i++) {
		fputs(i ? "\n" : "", stdout);
		print_profile(profiles.items[i]);
	}
	return status;
}

int command_show(const char *about, int count, char **arguments)
{
	struct job_facts facts = {.id = 1, .uid = getuid(), .node = node_name(), .workdir = current_directory()};
	const char *user = NULL, *hash = NULL;
	struct archive archive = {0};
	bool as_json = false;
	const struct option_spec options[] = {
		{"user", 'u', "NAME", "Show what this user's job would get; PROFILE is then its choice",
		 .value = &user},
		{"account", 'A', "NAME", "The same, for a job of this account", .value = &facts.account},
		{"partition", 'p', "NAME", "The same, for a job in this partition", .value = &facts.partition},
		{"qos", 'q', "NAME", "The same, for a job with this QOS", .value = &facts.qos},
		{"reservation", 0, "NAME", "The same, for a job in this reservation", .value = &facts.reservation},
		{"job", 'j', "ID", "Show the rules that this job ran under", .values = &archive.jobs},
		{"hash", 0, "HASH", "Show the profile that a job had under this SHA-256, or its start", .value = &hash},
		SOURCE_OPTIONS(archive),
		JSON_OPTION(as_json),
		{0},
	};
	strings operands =
		parse_options(&(struct usage){"krsi show", "[PROFILE]", about, 0, 1}, options, count, arguments);
	bool supposes = user || facts.account || facts.partition || facts.qos || facts.reservation;
	struct node node;

	if (archive.jobs.count || hash) {
		if (!(!(supposes || operands.count || (hash && archive.jobs.count)) ||
		      fail("--job and --hash go by the records; give one, and no profile, user or account")) ||
		    !archive_prepare(&archive, (strings){0}))
			return give_up();
		return hash ? show_hash(&archive, lower_case(hash), as_json) : show_past_job(&archive, as_json);
	}
	if (archive.query.cluster || archive.is_local) {
		set_error("--cluster and --local go with --job or --hash");
		return give_up();
	}
	if (!configure_read_only(&node) || (user && !set_user(&facts, user)))
		return give_up();
	if (operands.count && !supposes)
		return show_profile(&node, operands.items[0], as_json);
	if (!user && facts.uid == 0) {
		set_error("root's jobs are never confined; name a profile, or a user with --user");
		return give_up();
	}
	facts.partition = facts.partition ?: "";
	facts.qos = facts.qos ?: "";
	facts.reservation = facts.reservation ?: "";
	return show_job(&node, &facts, operands.count ? operands.items[0] : NULL, as_json);
}
