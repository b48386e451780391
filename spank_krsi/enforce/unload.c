/* Detaching programs, and removing builds. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "enforce/build.h"
#include "enforce/hooks.h"
#include "util/files.h"

/* The kernel detaches when the last reference goes. Making that ours makes it happen now, before any reload. */
static void detach(const char *pin)
{
	CLOSED int link = bpf_obj_get(pin);

	remove(pin);
}

static void remove_build(const char *id)
{
	strings pins = list_directory(build_pin(id, ""));

	/* Links go first: a loader takes a link as proof that its maps are pinned. */
	FOR_EACH(pin, pins)
		if (after_prefix(*pin, "krsi_"))
			detach(build_pin(id, *pin));
	remove_directory(build_pin(id, ""));
}

static void trim(const char *id, bool keep)
{
	OPEN_BUILD struct build build;
	bool in_use = false;
	uint32_t needs = 0;

	if (!build_open(&build, id) && errno != ENOENT)
		return;
	if (build.node) {
		FOR_EACH_SLOT(slot, &build)
		{
			in_use = true;
			needs |= build_slot(&build, slot)->head.needs;
		}
	}
	if (!in_use && !keep)
		remove_build(id);
	/* Only a build's own code knows which of its programs serve what. */
	for (size_t i = hook_count; in_use && !keep && same(id, this_build) && i-- > 0;)
		if (!hook_is_needed(&hooks[i], needs))
			detach(build_pin(id, hooks[i].program));
}

void builds_trim(bool keep_this_one)
{
	strings builds = loaded_builds();

	FOR_EACH(id, builds)
		trim(*id, keep_this_one && same(*id, this_build));
	rmdir(PIN_ROOT);
}
