/* Detaching programs, and removing builds. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "enforce/build.h"
#include "enforce/hooks.h"
#include "util/clock.h"
#include "util/files.h"

#define DETACH_TIMEOUT (10LL * SECOND)

typedef LIST(uint32_t) link_ids;

static void detach(const char *pin, link_ids *leaving)
{
	CLOSED int link = bpf_obj_get(pin);
	struct bpf_link_info info = {0};
	__u32 size = sizeof(info);

	if (link >= 0 && bpf_obj_get_info_by_fd(link, &info, &size) == 0)
		APPEND(*leaving, info.id);
	remove(pin);
}

/* The kernel detaches a little later. A second copy that was attached before then would count twice. */
static void await_detachment(link_ids leaving)
{
	int64_t deadline = deadline_in(DETACH_TIMEOUT);
	__u32 next;

	FOR_EACH(id, leaving)
		while (bpf_link_get_next_id(*id - 1, &next) == 0 && next == *id && poll_again(deadline))
			continue;
}

static void remove_build(const char *id, link_ids *leaving)
{
	strings pins = list_directory(build_pin(id, ""));

	/* Links go first: a loader takes a link as proof that its maps are pinned. */
	FOR_EACH(pin, pins)
		if (after_prefix(*pin, "krsi_"))
			detach(build_pin(id, *pin), leaving);
	remove_directory(build_pin(id, ""));
}

static void trim(const char *id, struct krsi_attachment kept, link_ids *leaving)
{
	OPEN_BUILD struct build build;
	/* Only a build's own code knows which of its programs serve what. */
	bool is_ours = same(id, this_build);

	if (!build_open(&build, id) && errno != ENOENT)
		return;
	if (build.node) {
		FOR_EACH_SLOT(slot, &build)
		{
			kept.is_attached = true;
			kept.needs |= build_slot(&build, slot)->head.needs;
		}
	}
	/* This comes first, so that a trim that is killed doesn't look like a hook detached by hand. */
	if (build.node && is_ours) {
		build.node->attachment.is_attached &= kept.is_attached;
		build.node->attachment.needs &= kept.needs;
	}
	if (!kept.is_attached)
		remove_build(id, leaving);
	for (size_t i = hook_count; kept.is_attached && build.node && is_ours && i-- > 0;)
		if (!hook_is_needed(&hooks[i], kept.needs) && !(hooks[i].voids_digests && build.node->keeps_digests))
			detach(build_pin(id, hooks[i].program), leaving);
}

void builds_trim_to(struct krsi_attachment kept)
{
	strings builds = loaded_builds();
	link_ids leaving = {0};

	FOR_EACH(id, builds)
		trim(*id, same(*id, this_build) ? kept : (struct krsi_attachment){0}, &leaving);
	rmdir(PIN_ROOT);
	await_detachment(leaving);
}

void builds_trim(bool keep_this_one)
{
	builds_trim_to(keep_this_one ? (struct krsi_attachment){true, ~0U} : (struct krsi_attachment){0});
}
