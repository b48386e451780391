/* Loading and attaching programs. Each pin is atomic, so a loader that is killed leaves work for the next. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "build_id.h"
#include "enforce/build.h"
#include "enforce/hooks.h"
#include "enforce/probe.h"
#include "util/files.h"

const char this_build[] = BUILD_ID;

#define EMBED(name, file) \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" file "\"\n" #name "_end:\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden"))), \
		name##_end[] __attribute__((visibility("hidden")))

/* The same programs, built twice; see PEEK in compat.h. */
EMBED(with_helpers, "krsi.bpf.o");
EMBED(with_casts, "krsi-casts.bpf.o");

#define REFUSAL_FILE RUN_DIR "/refused-" BUILD_ID
#define ON_UNKNOWN_KERNEL "install a newer spank_krsi, or boot a kernel that passes krsi selftest"

typedef LIST(const struct hook *) hook_list;

static char first_warning[256];

static int note_warning(enum libbpf_print_level level, const char *pattern, va_list arguments)
{
	va_list again;

	if (level != LIBBPF_WARN)
		return 0;
	va_copy(again, arguments);
	if (getenv("KRSI_VERIFIER_LOG"))
		vfprintf(stderr, pattern, again);
	va_end(again);
	if (!*first_warning) {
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

static bool is_detached(const struct hook *hook, struct krsi_attachment attachment)
{
	return attachment.is_attached && is_lacking(hook, attachment.needs);
}

static bool would_run_late(const struct hook *hook, hook_list lacking)
{
	FOR_EACH(other, lacking)
		if (hook->runs_first && same((*other)->name, hook->name))
			return exists(build_pin(this_build, hook->program));
	return false;
}

static bool choose_programs(hook_list lacking, const struct btf *kernel, hook_list *chosen)
{
	FOR_EACH(hook, lacking) {
		enum hook_use use = hook_use(*hook, kernel);

		if (use == HOOK_UNUSABLE)
			return fail("%s; " ON_UNKNOWN_KERNEL, last_error());
		/* An empty directory in a link's place says that this kernel has no use for it. */
		if (use == HOOK_UNUSED)
			mkdir(build_pin(this_build, (*hook)->program), 0700);
		else
			APPEND(*chosen, *hook);
	}
	return true;
}

static bool attach_program(const struct bpf_object *object, const struct hook *hook)
{
	struct bpf_link *link = bpf_program__attach(bpf_object__find_program_by_name(object, hook->program));
	const char *pin = build_pin(this_build, hook->program);
	bool pinned;

	if (link && hook->runs_first)
		unlink(pin);
	pinned = link && bpf_link__pin(link, pin) == 0;
	if (!pinned)
		set_error(
			"the kernel refused to attach %s to the %s hook: %m; %s", hook->program, hook->name,
			errno == E2BIG
				? "that hook has too many programs, so unload some (bpftool link)"
				: "it needs BPF trampolines (CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS; on arm64, Linux 6.4)");
	bpf_link__destroy(link);
	return pinned;
}

/* libbpf says which program it stopped at only in its warning. */
static enum load_result explain_refusal(hook_list chosen)
{
	FOR_EACH(hook, chosen) {
		if (errno != EPERM && strstr(first_warning, format("'%s'", (*hook)->program))) {
			set_error("the kernel refused our program for the %s hook (%s); " ON_UNKNOWN_KERNEL
				  ". KRSI_VERIFIER_LOG=1 krsi doctor shows why",
				  (*hook)->name, first_warning);
			return HOOK_REFUSED;
		}
	}
	set_error("the kernel refused to load the programs: %m (%s); %s", first_warning,
		  errno == EPERM ? "run as root with CAP_BPF, outside any container or lockdown"
				 : "report this, with uname -a and KRSI_VERIFIER_LOG=1 krsi doctor");
	return LOAD_FAILED;
}

/* Returns the object, which the caller closes, or NULL with errno set. */
static struct bpf_object *load_object(const char *start, const char *end, hook_list chosen)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "krsi");
	struct bpf_program *program;
	struct bpf_object *object;
	struct bpf_map *map;
	int error;

	*first_warning = 0;
	libbpf_set_print(note_warning);
	if (!(object = bpf_object__open_mem(start, (uintptr_t)end - (uintptr_t)start, &options)))
		return NULL;
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	FOR_EACH(hook, chosen)
		bpf_program__set_autoload(bpf_object__find_program_by_name(object, (*hook)->program), true);
	bpf_object__for_each_map(map, object)
		if (!bpf_map__is_internal(map))
			bpf_map__set_pin_path(map, build_pin(this_build, bpf_map__name(map)));
	if ((error = bpf_object__load(object)) == 0)
		return object;
	bpf_object__close(object);
	errno = -error;
	return NULL;
}

static enum load_result load_and_attach(hook_list chosen, bool may_cast, bool *lacks_casts)
{
	/* Some kernels have the cast, and still refuse what we do with it. Only trying tells. */
	struct bpf_object *object = may_cast ? load_object(with_casts, with_casts_end, chosen) : NULL;
	bool attached = true;

	*lacks_casts = !object;
	if (!object && !(object = load_object(with_helpers, with_helpers_end, chosen)))
		return explain_refusal(chosen);
	FOR_EACH(hook, chosen)
		attached = attached && attach_program(object, *hook);
	bpf_object__close(object);
	return attached ? LOADED : LOAD_FAILED;
}

static enum load_result load_lacking(hook_list lacking, bool *lacks_casts)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	hook_list chosen = {0};
	bool is_fit = check_lsm_built(kernel) && make_pin_directory(),
	     is_known = is_fit && choose_programs(lacking, kernel, &chosen),
	     may_cast = is_known && btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;

	btf__free(kernel);
	if (!is_known)
		return is_fit ? HOOK_REFUSED : LOAD_FAILED;
	return chosen.count ? load_and_attach(chosen, may_cast, lacks_casts) : LOADED;
}

static enum load_result load(struct build *build, uint32_t needs, struct krsi_attachment left_alone)
{
	enum load_result result;
	hook_list lacking = {0};
	bool lacks_casts = false;

	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++)
		if ((is_lacking(hook, needs) && !is_detached(hook, left_alone)) || would_run_late(hook, lacking))
			APPEND(lacking, hook);
	build_close(build);
	if (lacking.count && (result = load_lacking(lacking, &lacks_casts)) != LOADED) {
		if (result == HOOK_REFUSED && !needs)
			replace_file(REFUSAL_FILE, last_error(), strlen(last_error()), 0644);
		return result;
	}
	if (!build_open(build, this_build))
		return LOAD_FAILED;
	unlink(REFUSAL_FILE);
	build->node->lacks_casts |= lacks_casts;
	build->node->attachment.needs |= needs;
	build->node->attachment.is_attached = true;
	return LOADED;
}

enum load_result build_load(struct build *build, uint32_t needs)
{
	return load(build, needs, (struct krsi_attachment){0});
}

enum load_result build_extend(struct build *build, uint32_t needs)
{
	return load(build, needs, build_attachment());
}

struct krsi_attachment build_attachment(void)
{
	OPEN_BUILD struct build build;

	return build_open(&build, this_build) ? build.node->attachment : (struct krsi_attachment){0};
}

bool check_last_load(void)
{
	const char *reason = read_file(REFUSAL_FILE, 4096, NULL);

	return !reason || fail("no job can be confined: %s", reason);
}

strings detached_hooks(void)
{
	struct krsi_attachment attachment = build_attachment();
	strings names = {0};

	/* Looking twice needs no lock, which a health check couldn't wait for. */
	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++)
		if (is_detached(hook, attachment) && is_detached(hook, build_attachment()))
			add_once(&names, hook->name);
	return names;
}
