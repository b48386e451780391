/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel takes a while over each link, and attaches nothing meanwhile. So links go one at a time, and a job that
 * lands waits for at most one, and keeps the rest.
 */
#include "enforce/unload.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <unistd.h>

#include "enforce/hooks.h"
#include "enforce/locks.h"
#include "plugin/protocol.h"
#include "util/files.h"
#include "util/subprocess.h"

#define DETACH_TIMEOUT (10LL * SECOND)
#define GIVE_WAY_TIMEOUT (600LL * SECOND)

struct krsi_attachment kept_by_site(bool keep_loaded)
{
	/* Every process on the node pays for these. */
	krsi_needs costly = KRSI_NEEDS_QUARANTINE | KRSI_NEEDS_ADOPTION;

	return keep_loaded ? (struct krsi_attachment){true, KRSI_NEEDS_ALL & ~costly} : KEEP_NOTHING;
}

static struct krsi_attachment find_needed(const struct pinned *pinned, struct krsi_attachment kept)
{
	bool is_ours = same(pinned->build_id, this_build_id);

	if (!is_ours)
		kept = KEEP_NOTHING;
	FOR_EACH_SLOT(slot, pinned) {
		kept.is_attached = true;
		/* Only a build's own code knows which of its programs serve what. */
		kept.needs |= is_ours ? pinned_binding(pinned, slot)->filter.needs : KRSI_NEEDS_ALL;
	}
	return kept;
}

/* Returns a link's pin, or the build's directory once that is all that is left, or NULL. */
static const char *find_unneeded(const struct pinned *pinned, struct krsi_attachment needed)
{
	strings pins = needed.is_attached ? (strings){0} : list_directory(pin_path(pinned->build_id, ""));

	/* Links go first: a loader takes a link as proof that its maps are pinned. */
	FOR_EACH(pin, pins)
		if (after_prefix(*pin, LINK_PREFIX))
			return pin_path(pinned->build_id, *pin);
	if (!needed.is_attached)
		return pin_path(pinned->build_id, "");
	for (const struct hook *hook = hooks + hook_count; pinned->node && hook-- > hooks;)
		if (!hook_is_needed(hook, needed.needs) && !(hook->voids_digests && pinned->node->keeps_digests) &&
		    exists(pin_path(pinned->build_id, hook->program)))
			return pin_path(pinned->build_id, hook->program);
	return NULL;
}

/* With `gives_up`, under every lock, the build stops claiming to serve what is not needed. */
static const char *next_to_go(struct krsi_attachment kept, bool gives_up)
{
	strings ids = pinned_build_ids();

	FOR_EACH(id, ids) {
		PINNED struct pinned pinned;
		struct krsi_attachment needed;
		const char *path;

		if (!pinned_open(&pinned, *id) && last_error_code() != ERROR_NOT_LOADED)
			continue;
		needed = find_needed(&pinned, kept);
		if (!(path = find_unneeded(&pinned, needed)))
			continue;
		/* This comes first, so that an unloader that is killed doesn't look like a hook detached by hand. */
		if (gives_up && pinned_attachment(&pinned).is_attached) {
			pinned.node->attachment.is_attached = needed.is_attached;
			pinned.node->attachment.needs &= needed.needs;
		}
		return path;
	}
	return NULL;
}

enum progress { REMOVED_ONE, NONE_LEFT, GAVE_WAY, FAILED };

static enum progress remove_one(struct krsi_attachment kept, uint32_t *program)
{
	CLOSED int claim = hooks_claim();
	CLOSED int lock = claim < 0 ? -1 : node_lock();
	const char *path;

	if (lock < 0)
		return claim < 0 && last_error_code() == ERROR_TIMED_OUT ? GAVE_WAY : FAILED;
	if (!(path = next_to_go(kept, true))) {
		rmdir(PIN_ROOT);
		return NONE_LEFT;
	}
	*program = program_of_link(path);
	if (has_suffix(path, "/"))
		remove_directory(path);
	else
		remove(path);
	return !exists(path) || fail("can't remove %s", path) ? REMOVED_ONE : FAILED;
}

static enum progress detach_one(struct krsi_attachment kept)
{
	CLOSED int lock = load_lock();
	uint32_t program = 0, next;
	enum progress progress = lock < 0 ? FAILED : remove_one(kept, &program);
	int64_t deadline = deadline_in(DETACH_TIMEOUT);

	/* The kernel detaches a little later. A second copy that was attached before then would count twice. */
	while (program && bpf_prog_get_next_id(program - 1, &next) == 0 && next == program && poll_again(deadline))
		continue;
	return progress;
}

bool hooks_unload(struct krsi_attachment kept)
{
	int64_t deadline = deadline_in(GIVE_WAY_TIMEOUT);
	enum progress progress;

	while ((progress = detach_one(kept)) == REMOVED_ONE || (progress == GAVE_WAY && poll_again(deadline)))
		continue;
	return progress == NONE_LEFT;
}

void hooks_unload_later(bool keep_loaded)
{
	if (next_to_go(kept_by_site(keep_loaded), false))
		start_detached(
			(const char *[]){EPILOG_PROGRAM, STAGE_UNLOAD, keep_loaded ? UNLOAD_OLD_ONLY : NULL, NULL});
}
