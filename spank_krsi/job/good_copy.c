/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job/good_copy.h"

#include "records/job.h"
#include "util/digest.h"
#include "util/files.h"

#define MAX_COPY_SIZE (256 << 20)

/* A command that is pointed at a draft must not replace the site's copies. */
static const char *directory_for(const struct library *library)
{
	return format(STATE_DIR "/last-good/%.16s", digest_text(library->policy_dir));
}

static const char *path_of(const struct library *library, const struct chosen *chosen)
{
	return format("%s/%s.json", directory_for(library), chosen->name);
}

static json_t *read_copy(const struct library *library, const struct chosen *chosen)
{
	const char *path = path_of(library, chosen);

	return check_trusted(path) ? json_object_get(read_state(path), "files") : NULL;
}

bool load_or_fall_back(const struct library *library, struct chosen *chosen, uid_t owner, struct profile *profile,
		       json_t *in_use)
{
	struct library copied = *library;
	struct profile copy;
	struct error error;
	json_t *files;

	if (!chosen_load(library, chosen, owner, profile)) {
		error = save_error();
		copied.copies = files = chosen->is_required ? read_copy(library, chosen) : in_use;
		/* A user might make a read fail, and so bring back older rules. */
		if (!json_object_size(files) || library->problem || error.code == ERROR_NO_SUCH_POLICY ||
		    error.code == ERROR_UNREADABLE || !chosen_load(&copied, chosen, owner, &copy))
			return fail_again(error);
		*profile = copy;
		chosen->is_fallback = true;
		if (chosen->is_required)
			json_object_update_missing(in_use, files);
		set_error("%s; using this node's last good copy of %s", error.message,
			  chosen->is_required ? chosen->name : "it");
	}
	chosen->sha256 = profile_digest(profile);
	chosen->profile = duplicate(profile, sizeof(*profile));
	return true;
}

bool good_copy_is_current(const struct library *library, const struct chosen *chosen)
{
	return strstr(read_file(path_of(library, chosen), MAX_COPY_SIZE, NULL) ?: "", chosen->sha256);
}

void good_copy_keep(const struct library *library, const struct chosen *chosen)
{
	struct library noting = *library;
	struct profile profile;

	noting.sources = json_object();
	if (!chosen->is_required || chosen->is_fallback || good_copy_is_current(library, chosen) ||
	    !chosen_load(&noting, chosen, 0, &profile) || !same(profile_digest(&profile), chosen->sha256))
		return;
	if (!make_trusted_directory(directory_for(library), 0700) ||
	    !write_state(path_of(library, chosen),
			 json_pack("{ss so}", "sha256", chosen->sha256, "files", noting.sources), 0600))
		complain("can't keep a copy of %s to fall back on: %s", chosen->name, last_error());
}
