/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each pin is atomic, so a loader that is killed leaves work for the next. */
#include "enforce/load.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "build_id.h"
#include "enforce/cgroup.h"
#include "enforce/hooks.h"
#include "enforce/locks.h"
#include "enforce/skeleton.h"
#include "util/files.h"

#define REFUSAL_FILE RUN_DIR "/refused-" BUILD_ID

static bool make_pin_directory(void)
{
	const char *mount_point = directory_of(PIN_ROOT);
	struct statfs status;

	if ((statfs(mount_point, &status) < 0 || (uint32_t)status.f_type != BPF_FS_MAGIC) &&
	    mount("bpf", mount_point, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") < 0)
		return fail("can't mount the BPF file system on %s: %m", mount_point);
	return make_trusted_directory(PIN_ROOT, 0700) && make_trusted_directory(pin_path(this_build_id, ""), 0700);
}

static bool is_lacking(const struct hook *hook, krsi_needs needs)
{
	return hook_is_needed(hook, needs) && !exists(pin_path(this_build_id, hook->program));
}

static bool is_detached(const struct hook *hook, struct krsi_attachment attachment)
{
	return attachment.is_attached && is_lacking(hook, attachment.needs);
}

static bool would_run_late(const struct hook *hook, hook_list lacking)
{
	FOR_EACH(other, lacking)
		if (hook->runs_first && same((*other)->name, hook->name))
			return exists(pin_path(this_build_id, hook->program));
	return false;
}

static hook_list find_lacking(krsi_needs needs, struct krsi_attachment left_alone)
{
	hook_list lacking = {0};

	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++)
		if ((is_lacking(hook, needs) && !is_detached(hook, left_alone)) || would_run_late(hook, lacking))
			APPEND(lacking, hook);
	return lacking;
}

static bool choose_programs(hook_list lacking, const struct kernel_btf *kernel, hook_list *chosen)
{
	FOR_EACH(hook, lacking) {
		enum hook_use use = hook_use(*hook, kernel);

		if (use == HOOK_UNUSABLE)
			return fail_as(ERROR_HOOK_REFUSED, "%s; " ON_UNKNOWN_KERNEL, last_error());
		/* An empty directory in a link's place says that this kernel has no use for it. */
		if (use == HOOK_UNUSED)
			mkdir(pin_path(this_build_id, (*hook)->program), 0700);
		else
			APPEND(*chosen, *hook);
	}
	return true;
}

static const char *remedy_for(const struct hook *hook)
{
	if (errno == E2BIG)
		return "that hook has too many programs, so unload some (bpftool link)";
	return hook->shapes ? "it needs BPF trampolines (CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS; on arm64, Linux 6.4)"
			    : "any other program there must be attached with 'multi' (bpftool cgroup show " CGROUP_ROOT
			      ")";
}

static bool attach_program(const struct krsi *skeleton, const struct hook *hook)
{
	struct bpf_link *link = skeleton_attach(skeleton, hook);
	const char *pin = pin_path(this_build_id, hook->program);
	bool is_pinned;

	if (link && hook->runs_first)
		unlink(pin);
	is_pinned = link && bpf_link__pin(link, pin) == 0;
	if (!is_pinned)
		set_error("the kernel refused to attach %s to the %s hook: %m; %s", hook->program, hook->name,
			  remedy_for(hook));
	bpf_link__destroy(link);
	return is_pinned;
}

static bool open_loaded(struct pinned *pinned, const struct krsi *skeleton)
{
	const struct krsi_node fresh = {.abi = KRSI_ABI};

	if (pinned_open(pinned, this_build_id))
		return true;
	if (last_error_code() != ERROR_NOT_LOADED)
		return false;
	return (bpf_map_update_elem(bpf_map__fd(skeleton->maps.node), &(__u32){0}, &fresh, BPF_ANY) == 0 ||
		fail("can't write the map node: %m")) &&
	       pinned_open(pinned, this_build_id);
}

static bool load_and_attach(hook_list chosen, const struct kernel_btf *kernel)
{
	/* Some kernels have the cast, and still refuse what we do with it. Only trying tells. */
	struct krsi *with_casts = kernel->has_cast ? skeleton_load(chosen, kernel, true) : NULL,
		    *skeleton = with_casts ?: skeleton_load(chosen, kernel, false);
	PINNED struct pinned pinned = {0};
	bool is_attached;

	if (!skeleton)
		return false;
	is_attached = open_loaded(&pinned, skeleton);
	if (is_attached)
		pinned.node->lacks_casts |= !with_casts;
	FOR_EACH(hook, chosen) {
		if (is_attached && (*hook)->voids_digests)
			pinned.node->digest_epoch++;
		is_attached = is_attached && attach_program(skeleton, *hook);
	}
	krsi__destroy(skeleton);
	return is_attached;
}

static bool attach_lacking(hook_list lacking)
{
	OUTSIDE_ANY_JOB;
	KERNEL_BTF struct kernel_btf kernel;
	hook_list chosen = {0};

	return kernel_btf_open(&kernel) && make_pin_directory() && choose_programs(lacking, &kernel, &chosen) &&
	       (!chosen.count || load_and_attach(chosen, &kernel));
}

static bool is_served(krsi_needs needs, struct krsi_attachment attachment)
{
	return attachment.is_attached && !(needs & ~attachment.needs);
}

static bool load_lacking(struct pinned *pinned, krsi_needs needs, bool spares_detached)
{
	CLOSED int lock = load_lock();
	hook_list lacking;

	if (lock < 0)
		return false;
	lacking = find_lacking(needs, spares_detached ? hooks_attachment() : (struct krsi_attachment){0});
	if (lacking.count && !attach_lacking(lacking)) {
		struct error error = save_error();

		if (error.code == ERROR_HOOK_REFUSED && !needs)
			replace_file(REFUSAL_FILE, error.message, strlen(error.message), 0644);
		return fail_again(error);
	}
	if (!pinned_open(pinned, this_build_id))
		return false;
	unlink(REFUSAL_FILE);
	pinned->node->attachment.needs |= needs;
	pinned->node->attachment.is_attached = true;
	return true;
}

static bool load(struct pinned *pinned, krsi_needs needs, bool spares_detached)
{
	pinned_close(pinned);
	/* A job whose hooks are all there doesn't wait for another's to load. */
	if (pinned_open(pinned, this_build_id) && is_served(needs, pinned->node->attachment) &&
	    !find_lacking(needs, (struct krsi_attachment){0}).count)
		return true;
	pinned_close(pinned);
	return load_lacking(pinned, needs, spares_detached);
}

bool hooks_load(struct pinned *pinned, krsi_needs needs)
{
	return load(pinned, needs, false);
}

bool hooks_extend(struct pinned *pinned, krsi_needs needs)
{
	return load(pinned, needs, true);
}

bool hooks_confirm(struct pinned *pinned, krsi_needs needs)
{
	pinned_close(pinned);
	return pinned_open(pinned, this_build_id) && (is_served(needs, pinned->node->attachment) ||
						      fail_as(ERROR_NOT_LOADED, "something unloaded our programs"));
}

struct krsi_attachment hooks_attachment(void)
{
	PINNED struct pinned pinned;

	pinned_open(&pinned, this_build_id);
	return pinned_attachment(&pinned);
}

bool check_last_load(void)
{
	const char *reason = read_file(REFUSAL_FILE, 4096, NULL);

	return !reason || fail("no job can be confined: %s", reason);
}

strings hooks_detached(void)
{
	struct krsi_attachment attachment = hooks_attachment();
	strings names = {0};

	/* Looking twice needs no lock, which a health check couldn't wait for. */
	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++)
		if (is_detached(hook, attachment) && is_detached(hook, hooks_attachment()))
			add_once(&names, hook->name);
	return names;
}
