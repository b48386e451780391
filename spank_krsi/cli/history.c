/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history.h"

#include "records/journal.h"
#include "records/kept.h"
#include "records/log_file.h"
#include "site/choice.h"
#include "util/digest.h"

struct past_profile {
	const char *sha256, *name;
	const struct profile *profile;
	const char *error;
};

static bool has_digest(const char *text, const char *sha256)
{
	json_t *object = text ? json_loads(text, 0, NULL) : NULL;

	return json_is_object(object) && same(profile_json_digest(object), sha256);
}

static bool ask_service(const struct archive *archive, const char *sha256, const char **text)
{
	struct gathering gathering = NEW_GATHERING;
	struct archive service = *archive;
	strings parts = {0};
	json_t *record;
	size_t index;

	/* An older service goes by the job, and finds nothing. */
	service.query = (struct query){{&(json_int_t){0}, 1}, .text_of = sha256, .skips_warnings = true};
	if (!archive_read(&service, gather_record, &gathering))
		return false;
	json_array_foreach(gathering.records, index, record)
		*text = kept_gather(&parts, record) ?: *text;
	return true;
}

/* Its includes were written apart, so an id may be there twice, or be longer than a file's could. */
static bool parse_kept(const char *text, const char *name, struct profile *profile)
{
	json_t *object = json_loads(text, 0, NULL), *rule;
	strings ids = {0};
	size_t index;

	json_array_foreach(json_object_get(object, "rules"), index, rule) {
		APPEND(ids, format("%s", get_text_or(rule, "id", "")));
		json_object_del(rule, "id");
	}
	text = json_line(object);
	*profile = (struct profile){.name = name, .is_users = strstr(name, USERS_PREFIX)};
	if (!profile_parse(profile, "its kept text", text, strlen(text)))
		return false;
	profile->file = NULL;
	for (index = 0; index < ids.count && index < profile->rules.count; index++)
		profile->rules.items[index].id = ids.items[index];
	return library_flatten(&(struct library){0}, (strings){0}, profile);
}

static bool find(const struct archive *archive, const struct chosen *chosen, json_int_t uid, struct profile *profile)
{
	const struct site *site = &archive->node.site;
	const char *text = NULL, *sha256 = chosen->sha256;
	bool is_changed;

	if (!is_hash(sha256, 2 * DIGEST_SIZE))
		return fail("profile %s was never loaded", chosen->name);
	if (!archive->is_local && !ask_service(archive, sha256, &text))
		return false;
	is_changed = text;
	if (!has_digest(text, sha256))
		text = log_file_read_profile(site->log_dir, sha256, uid);
	if (has_digest(text, sha256))
		return parse_kept(text, chosen->name, profile);
	is_changed |= text != NULL;
	/* A release before this one kept none. */
	if (!strstr(chosen->name, USERS_PREFIX) && chosen_load(&site->library, chosen, (uid_t)uid, profile) &&
	    same(profile_digest(profile), sha256))
		return true;
	return fail("the text of profile %s with the hash %s %s", chosen->name, sha256,
		    is_changed ? "has been changed where it is kept"
			       : "was not kept, or can't be read from here, and the profile has changed since");
}

const struct profile *history_profile(struct history *history, const struct chosen *chosen, json_int_t uid)
{
	USING_POOL(history->pool);
	struct chosen own;
	struct profile *profile;

	FOR_EACH(past, history->known)
		if (same(past->sha256, chosen->sha256 ?: "") && same(past->name, chosen->name))
			return past->profile ?: fail_null("%s", past->error);
	own = (struct chosen){format("%s", chosen->name), .sha256 = format("%s", chosen->sha256 ?: "")};
	if (!find(history->archive, &own, uid, profile = allocate(sizeof(*profile))))
		profile = NULL;
	APPEND(history->known, {own.sha256, own.name, profile, profile ? NULL : save_error().message});
	return profile;
}

json_t *variables_of(const json_t *record)
{
	json_t *variables = pick_members(record, STRINGS("user", "uid", "account", "job", "workdir"));

	json_object_update(variables, json_object_get(record, "variables"));
	return variables;
}

const char *variables_phrase(const json_t *variables)
{
	strings parts = {0};
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)variables, key, value)
		APPEND(parts, format("%s=%s", key, json_is_array(value) ? join(get_strings(variables, key), ":") : json_string_value(value) ?: json_line(value)));
	return join(parts, ", ");
}

static int by_time(const json_t *a, const json_t *b)
{
	return strcmp(get_text_or(a, "time", ""), get_text_or(b, "time", ""));
}

json_t *policies_of(const struct tally *tally)
{
	json_t *policies = json_object(), *run, *record;
	size_t run_index, index;

	json_array_foreach(tally->runs, run_index, run) {
		json_array_foreach(run, index, record) {
			json_t *policy = json_pack(
				"{sO* so sO* sO* sO*}", "profiles", json_object_get(record, "profiles"), "variables",
				variables_of(record), "restart", json_object_get(record, "restart"), "change",
				json_object_get(record, "change"), "order", json_object_get(record, "order"));
			const char *key = begins_policy(record) ? json_line(policy) : NULL;

			if (!key)
				continue;
			if (!json_object_get(policies, key)) {
				set_text(policy, "time", get_text(record, "time"));
				json_object_set_new(policy, "nodes", json_array());
				json_object_set_new(policies, key, policy);
			}
			json_array_append(json_object_get(json_object_get(policies, key), "nodes"),
					  json_object_get(record, "node"));
		}
	}
	return sorted_values(policies, by_time);
}
