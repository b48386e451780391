/* Loading and attaching programs. Each pin is atomic, so a loader that is killed leaves work for the next. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "build_id.h"
#include "enforce/build.h"
#include "enforce/hooks.h"
#include "enforce/probe.h"
#include "util/files.h"

const char this_build[] = BUILD_ID;

__asm__(".pushsection .rodata\n.balign 8\nobject_start: .incbin \"" BPF_OBJECT "\"\nobject_end:\n.popsection");
extern const char object_start[] __attribute__((visibility("hidden"))),
	object_end[] __attribute__((visibility("hidden")));

static char first_warning[256];

static int note_warning(enum libbpf_print_level level, const char *pattern, va_list arguments)
{
	if (level == LIBBPF_WARN && getenv("KRSI_VERIFIER_LOG"))
		return vfprintf(stderr, pattern, arguments);
	if (level == LIBBPF_WARN && !*first_warning) {
		vsnprintf(first_warning, sizeof(first_warning), pattern, arguments);
		first_warning[strcspn(first_warning, "\n")] = 0;
	}
	return 0;
}

static bool make_pin_directory(void)
{
	const char *mount_point = directory_of(PIN_ROOT);
	struct statfs status;

	if ((statfs(mount_point, &status) < 0 || (uint32_t)status.f_type != BPF_FS_MAGIC) &&
	    mount("bpf", mount_point, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") < 0)
		return fail("can't mount the BPF file system on %s: %m", mount_point);
	return make_trusted_directory(PIN_ROOT, 0700) && make_trusted_directory(build_pin(this_build, ""), 0700);
}

static bool is_lacking(const struct hook *hook, uint32_t needs)
{
	return hook_is_needed(hook, needs) && !exists(build_pin(this_build, hook->program));
}

static bool choose_programs(struct bpf_object *object, uint32_t needs, const struct btf *kernel)
{
	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++) {
		struct bpf_program *program = bpf_object__find_program_by_name(object, hook->program);
		const char *name = strchr(bpf_program__section_name(program), '/') + 1;
		bool wanted = is_lacking(hook, needs);

		/* An empty directory in a link's place says that this kernel has no use for it. */
		if (wanted && !hook_suits_kernel(hook, name, kernel)) {
			mkdir(build_pin(this_build, hook->program), 0700);
			wanted = false;
		}
		if (wanted && hook->needed_by == KRSI_NEEDS_FEATURE(KRSI_FEATURE_USERNS) &&
		    !kernel_has_hook(kernel, name))
			return fail(
				"this kernel has no %s hook; take 'userns' out of the profile, or upgrade to Linux 6.1",
				name);
		bpf_program__set_autoload(program, wanted);
	}
	return true;
}

static bool attach_programs(struct bpf_object *object)
{
	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++) {
		struct bpf_program *program = bpf_object__find_program_by_name(object, hook->program);
		struct bpf_link *link;
		bool pinned;

		if (!bpf_program__autoload(program))
			continue;
		link = bpf_program__attach(program);
		pinned = link && bpf_link__pin(link, build_pin(this_build, hook->program)) == 0;
		if (!pinned)
			set_error(
				"the kernel refused to attach %s to %s: %m; %s", hook->program,
				bpf_program__section_name(program),
				errno == E2BIG
					? "that hook has too many programs, so unload some (bpftool link)"
					: "it needs BPF trampolines (CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS; on arm64, Linux 6.4)");
		bpf_link__destroy(link);
		if (!pinned)
			return false;
	}
	return true;
}

static bool load_object(struct bpf_object *object, uint32_t needs)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	bool chosen = check_lsm_built(kernel) && choose_programs(object, needs, kernel);
	struct bpf_map *map;

	btf__free(kernel);
	if (!chosen)
		return false;
	bpf_object__for_each_map(map, object)
		if (!bpf_map__is_internal(map))
			bpf_map__set_pin_path(map, build_pin(this_build, bpf_map__name(map)));
	if (bpf_object__load(object) < 0)
		return fail("the kernel refused to load the programs: %m (%s); %s", first_warning,
			    errno == EPERM ? "run as root with CAP_BPF, outside any container or lockdown"
					   : "report this, with uname -a and KRSI_VERIFIER_LOG=1 krsi doctor");
	return attach_programs(object);
}

static bool load_lacking(uint32_t needs)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "krsi");
	struct bpf_object *object;
	bool loaded;

	*first_warning = 0;
	libbpf_set_print(note_warning);
	object = bpf_object__open_mem(object_start, (uintptr_t)object_end - (uintptr_t)object_start, &options);
	if (!object)
		return fail("can't read the built-in BPF object: %s", first_warning);
	loaded = make_pin_directory() && load_object(object, needs);
	bpf_object__close(object);
	return loaded;
}

bool build_load(struct build *build, uint32_t needs)
{
	bool lacking = false;

	for (const struct hook *hook = hooks; hook < hooks + hook_count && !lacking; hook++)
		lacking = is_lacking(hook, needs);
	build_close(build);
	return (!lacking || load_lacking(needs)) && build_open(build, this_build);
}
