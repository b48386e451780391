/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/choice.h"

#include <errno.h>
#include <stdlib.h>

#include "util/digest.h"
#include "util/files.h"

#define MAX_ITEMS 16

static strings items_of(const char *choice)
{
	strings items = split(choice, ',');

	FOR_EACH(item, items) {
		size_t length = strlen(*item += strspn(*item, " "));

		while (length && (*item)[length - 1] == ' ')
			length--;
		*item = copy_text(*item, length);
	}
	return items;
}

static bool is_file(const char *item)
{
	return strchr(item, '/') && !after_prefix(item, USERS_PREFIX);
}

/* The base64 of an embedded file, or NULL. */
static const char *text_of(const char *item)
{
	const char *rest = after_prefix(item, USERS_PREFIX), *colon = rest ? strchr(rest, ':') : NULL;

	return colon ? colon + 1 : NULL;
}

static const char *name_of(const char *item)
{
	return text_of(item) ? copy_text(item, (size_t)(text_of(item) - 1 - item)) : item;
}

static const char *name_for_file(const char *path)
{
	char *name = lower_case(strrchr(path, '/') + 1);

	name[strlen(name) - (has_suffix(name, ".json") ? strlen(".json") : 0)] = 0;
	name[strnlen(name, MAX_NAME_LENGTH)] = 0;
	for (char *letter = name; *letter; letter++)
		if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789-", *letter))
			*letter = '_';
	return format(USERS_PREFIX "%s", *name ? name : "_");
}

static bool check_allowed(const struct site *site)
{
	return site->user_profiles != SET_OFF ||
	       fail("this site has user_profiles=no; choose one of its profiles, or send yours to its administrators");
}

static const char *embed_file(const struct site *site, const char *path, uid_t owner, size_t *room)
{
	/* No shell expands a '~' after '=' or ',', or in an #SBATCH line. */
	const char *real = after_prefix(path, "~/") && getenv("HOME") ? format("%s%s", getenv("HOME"), path + 1) : path,
		   *name = name_for_file(path), *text;
	struct profile profile;
	size_t size;

	if (!check_allowed(site))
		return NULL;
	if (!(text = read_file(real, *room, &size)))
		return errno == EFBIG
			       ? fail_null(
					 "%s: a job's own profiles are limited to %d KiB in all; include the site's, and name directories",
					 path, MAX_USERS_SIZE >> 10)
			       : NULL;
	*room -= size;
	text = to_base64(text, size);
	if (!users_profile_read(&profile, name, path, text, owner))
		return NULL;
	/* Only here is the file's own name known. A host without the site's profiles can't judge the includes. */
	if (!site->library.problem && exists(site->library.policy_dir) &&
	    !library_flatten(&site->library, (strings){0}, &profile) && last_error_code() != ERROR_UNREADABLE)
		return NULL;
	return format("%s:%s", name, text);
}

const char *choice_embed_files(const struct site *site, const char *choice, uid_t owner)
{
	strings items = items_of(choice);
	size_t room = MAX_USERS_SIZE;

	FOR_EACH(item, items)
		if (is_file(*item) && !(*item = embed_file(site, *item, owner, &room)))
			return NULL;
	return strchr(choice, '/') ? join(items, ",") : choice;
}

const char *choice_label(const char *choice)
{
	strings items = split(choice, ',');

	FOR_EACH(item, items)
		*item = name_of(*item);
	return join(items, ",");
}

static bool check_item(const struct site *site, const char *item)
{
	if (text_of(item))
		return check_allowed(site) && check_name("profile", name_of(item) + strlen(USERS_PREFIX));
	if (is_file(item))
		return fail(
			"'%.80s' is not a profile name, and no file came with the job; submit it from a host that has this release of spank_krsi",
			item);
	if (has_suffix(lower_case(item), ".json"))
		return fail("'%.80s' is not a profile name; for your own file, write ./%.80s", item, item);
	return check_reference(item);
}

bool choice_expand(const struct site *site, const char *choice, const char *reason, selection *profiles)
{
	strings items = items_of(choice), blocks = {0}, others = {0}, names = {0};
	struct profile profile;

	if (items.count > MAX_ITEMS || strlen(choice) > MAX_CHOICE_LENGTH)
		return fail(
			"'%.80s...' is not a profile name, and is too long for a list; give at most %d names and %d KiB of files",
			choice, MAX_ITEMS, MAX_USERS_SIZE >> 10);
	FOR_EACH(item, items) {
		if (!check_item(site, *item))
			return false;
		add_once(items.count > 1 && library_read(&site->library, *item, &profile) && profile.is_block ? &blocks
													      : &others,
			 *item);
	}
	/* Loading it will say what it lacks. */
	if (!others.count && blocks.count)
		APPEND(others, blocks.items[--blocks.count]);
	FOR_EACH(item, others) {
		if (contains(names, name_of(*item)))
			return fail("two of the files would be called %s; rename one", name_of(*item));
		APPEND(names, name_of(*item));
		APPEND(*profiles,
		       {format("%s%s%s", join(blocks, IN_FRONT_OF), blocks.count ? IN_FRONT_OF : "", name_of(*item)),
			reason, .text = text_of(*item)});
	}
	return true;
}

const char *chosen_base(const struct chosen *chosen)
{
	const char *last = strrchr(chosen->name, *IN_FRONT_OF);

	return last ? last + 1 : chosen->name;
}

bool chosen_load(const struct library *library, const struct chosen *chosen, uid_t owner, struct profile *profile)
{
	strings blocks = split(chosen->name, *IN_FRONT_OF);
	const char *name = blocks.items[--blocks.count];
	bool is_read = chosen->text ? users_profile_read(profile, name, name, chosen->text, owner)
				    : library_read_choice(library, name, profile);

	if (chosen->must_be_sites &&
	    (is_read ? !library_is_sites(library, profile) : last_error_code() == ERROR_NO_SUCH_POLICY)) {
		*profile = (struct profile){0};
		return fail_as(
			ERROR_NO_SUCH_POLICY,
			"%s: the site has no profile '%s' for this job's account; ask your administrators to make %s/%s.json",
			chosen->reason, name, library->policy_dir, name);
	}
	return is_read && library_flatten(library, blocks, profile);
}
