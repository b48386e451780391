/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/kernel_btf.h"

#include <bpf/libbpf.h>

/* An LSM hook is a function, and a tracepoint is a name for a pointer to one. */
static const char *hook_name(const struct btf_type *type, const char *name)
{
	return *name == 'b' ? after_prefix(name, btf_is_func(type) ? "bpf_lsm_" : "btf_trace_") : NULL;
}

bool kernel_btf_open(struct kernel_btf *kernel)
{
	*kernel = (struct kernel_btf){.btf = btf__load_vmlinux_btf()};
	if (!kernel->btf)
		return fail("this kernel is not built with BTF; install one with CONFIG_DEBUG_INFO_BTF=y");
	for (uint32_t id = btf__type_cnt(kernel->btf); --id;) {
		const struct btf_type *type = btf__type_by_id(kernel->btf, id);
		const char *name, *hook;

		if (!btf_is_func(type) && !btf_is_typedef(type))
			continue;
		name = btf__name_by_offset(kernel->btf, type->name_off);
		if ((hook = hook_name(type, name)))
			APPEND(kernel->hooks, {hook, id});
		kernel->has_cast |= *name == 'b' && same(name, "bpf_rdonly_cast");
	}
	return kernel_has(kernel, "file_open") ||
	       fail("this kernel is not built with the BPF LSM; install one with CONFIG_BPF_LSM=y");
}

void kernel_btf_close(const struct kernel_btf *kernel)
{
	btf__free(kernel->btf);
}

uint32_t hook_type_id(const struct kernel_btf *kernel, const char *name)
{
	uint32_t id = 0;

	/* Where a tracepoint has an LSM hook's name, the hook is meant. */
	FOR_EACH(hook, kernel->hooks)
		if (same(hook->name, name) && (!id || btf_is_func(btf__type_by_id(kernel->btf, hook->type_id))))
			id = hook->type_id;
	return id;
}

static const struct btf_type *find_prototype(const struct kernel_btf *kernel, const char *name)
{
	uint32_t id = hook_type_id(kernel, name);
	const struct btf_type *type = id ? btf__type_by_id(kernel->btf, id) : NULL;

	while (type && !btf_is_func_proto(type))
		type = btf__type_by_id(kernel->btf, type->type);
	return type;
}

static const char *type_text(const struct btf *kernel, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(kernel, id);
	const char *stars = "";

	for (; btf_is_mod(type) || btf_is_typedef(type) || btf_is_ptr(type); type = btf__type_by_id(kernel, type->type))
		if (btf_is_ptr(type))
			stars = format("%s*", stars);
	if (btf_is_int(type) || btf_is_any_enum(type))
		return format("int%s", stars);
	return format("%s%s", btf_is_void(type) ? "void" : btf__name_by_offset(kernel, type->name_off), stars);
}

bool kernel_has(const struct kernel_btf *kernel, const char *name)
{
	strings parts = split(name, '.');
	const struct btf_type *type;
	int id;

	if (parts.count == 1)
		return find_prototype(kernel, name);
	id = btf__find_by_name_kind(kernel->btf, parts.items[0], BTF_KIND_STRUCT);
	type = id > 0 ? btf__type_by_id(kernel->btf, (__u32)id) : NULL;
	for (int i = 0; type && i < btf_vlen(type); i++)
		if (same(btf__name_by_offset(kernel->btf, btf_members(type)[i].name_off), parts.items[1]))
			return true;
	return false;
}

const char *hook_shape(const struct kernel_btf *kernel, const char *hook)
{
	const struct btf_type *prototype = find_prototype(kernel, hook);
	strings arguments = {0};

	if (!prototype)
		return fail_null("this kernel has no %s hook", hook);
	for (int i = 0; i < btf_vlen(prototype); i++)
		APPEND(arguments, type_text(kernel->btf, btf_params(prototype)[i].type));
	return format("%s(%s)", type_text(kernel->btf, prototype->type), join(arguments, ", "));
}
