/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/skeleton.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "enforce/cgroup.h"
#include "enforce/pinned.h"
#include "krsi-casts.skel.h"
#include "util/files.h"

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

static struct bpf_program *program_of(const struct krsi *skeleton, const struct hook *hook)
{
	return *(struct bpf_program *const *)((const char *)skeleton + hook->skeleton_offset);
}

/* libbpf says which program it stopped at only in its warning. */
static bool explain_refusal(hook_list chosen)
{
	FOR_EACH(hook, chosen)
		if (errno != EPERM && strstr(first_warning, format("'%s'", (*hook)->program)))
			return fail_as(ERROR_HOOK_REFUSED,
				       "the kernel refused our program for the %s hook (%s); " ON_UNKNOWN_KERNEL
				       ". KRSI_VERIFIER_LOG=1 krsi doctor shows why",
				       (*hook)->name, first_warning);
	return fail("the kernel refused to load the programs: %m (%s); %s", first_warning,
		    errno == EPERM ? "run as root with CAP_BPF, outside any container or lockdown"
				   : "report this, with uname -a and KRSI_VERIFIER_LOG=1 krsi doctor");
}

/* The programs are compiled twice, under the same names; see PEEK in compat.h. So one skeleton serves both. */
static int open_skeleton(struct krsi *skeleton, bool with_casts)
{
	int error = krsi__create_skeleton(skeleton);

	if (!error && with_casts)
		skeleton->skeleton->data = (void *)krsi_casts__elf_bytes(&skeleton->skeleton->data_sz);
	return error ?: bpf_object__open_skeleton(skeleton->skeleton, NULL);
}

static int load_chosen(struct krsi *skeleton, hook_list chosen)
{
	struct bpf_map *map;

	for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++)
		bpf_program__set_autoload(program_of(skeleton, hook), false);
	FOR_EACH(hook, chosen)
		bpf_program__set_autoload(program_of(skeleton, *hook), true);
	bpf_object__for_each_map(map, skeleton->obj)
		if (!bpf_map__is_internal(map))
			bpf_map__set_pin_path(map, pin_path(this_build_id, bpf_map__name(map)));
	bpf_map__set_pin_path(skeleton->maps.bss, pin_path(this_build_id, "bss"));
	return bpf_object__load(skeleton->obj);
}

static const struct kernel_btf *loading_for;

static int set_attach_target(struct bpf_program *program, struct bpf_prog_load_opts *options, long is_sleepable)
{
	options->attach_btf_id = hook_type_id(loading_for, strchr(bpf_program__section_name(program), '/') + 1);
	options->prog_flags |= is_sleepable ? BPF_F_SLEEPABLE : 0;
	return 0;
}

/*
 * libbpf's own handlers search all of the kernel's types for each program's hook, which is a tenth of a load. Ours
 * stay registered, since libbpf 1.1 frees its list twice if the last is taken out and another put in.
 */
static void register_handlers(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = set_attach_target);

	libbpf_register_prog_handler("lsm/", BPF_PROG_TYPE_LSM, BPF_LSM_MAC, &options);
	options.cookie = true;
	libbpf_register_prog_handler("lsm.s/", BPF_PROG_TYPE_LSM, BPF_LSM_MAC, &options);
}

struct krsi *skeleton_load(hook_list chosen, const struct kernel_btf *kernel, bool with_casts)
{
	static pthread_once_t registered = PTHREAD_ONCE_INIT;
	struct krsi *skeleton = calloc(1, sizeof(*skeleton));
	int error;

	pthread_once(&registered, register_handlers);
	loading_for = kernel;
	*first_warning = 0;
	libbpf_set_print(note_warning);
	error = !skeleton ? -ENOMEM : open_skeleton(skeleton, with_casts) ?: load_chosen(skeleton, chosen);
	loading_for = NULL;
	if (!error)
		return skeleton;
	krsi__destroy(skeleton);
	errno = -error;
	explain_refusal(chosen);
	return NULL;
}

/* A link leaves room for other programs, there and in every cgroup beneath. */
static struct bpf_link *attach_to_root_cgroup(const struct bpf_program *program)
{
	CLOSED int root = open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? NULL : bpf_program__attach_cgroup(program, root);
}

struct bpf_link *skeleton_attach(const struct krsi *skeleton, const struct hook *hook)
{
	const struct bpf_program *program = program_of(skeleton, hook);

	if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		return bpf_program__attach_iter(program, NULL);
	if (!hook->shapes)
		return attach_to_root_cgroup(program);
	return bpf_program__type(program) == BPF_PROG_TYPE_LSM ? bpf_program__attach_lsm(program)
							       : bpf_program__attach_trace(program);
}
