/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the running kernel's hooks and types look like, from its BTF. */
#pragma once

#include <bpf/btf.h>

#include "util/text.h"

struct kernel_hook {
	const char *name;
	uint32_t type_id;
};

struct kernel_btf {
	struct btf *btf;
	LIST(struct kernel_hook) hooks; /* found in one pass, since each search by name reads every type */
	bool has_cast;
};

/* Fails, with the fix, on a kernel without BTF or the BPF LSM. The caller closes it either way. */
bool kernel_btf_open(struct kernel_btf *kernel);
void kernel_btf_close(const struct kernel_btf *kernel);
#define KERNEL_BTF __attribute__((cleanup(kernel_btf_close)))

/* `name` is a hook, or STRUCT.FIELD. */
bool kernel_has(const struct kernel_btf *kernel, const char *name);
/* What a program attaches to, or 0. */
uint32_t hook_type_id(const struct kernel_btf *kernel, const char *hook);
/* A hook's prototype, such as "int(file*, int)": every integer is "int", and qualifiers are left out. Or NULL. */
const char *hook_shape(const struct kernel_btf *kernel, const char *hook);
