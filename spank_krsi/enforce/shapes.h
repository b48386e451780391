/* What the running kernel's hooks and types look like, from its BTF. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

/* `name` is a hook, or STRUCT.FIELD. */
bool kernel_has(const struct btf *kernel, const char *name);
/* The number of a hook's arguments, or -1 if the kernel lacks it. */
int hook_argument_count(const struct btf *kernel, const char *hook);
/* Fails, naming the hook, unless the kernel has it in a shape that our programs were written for. */
bool check_hook_shape(const struct btf *kernel, const char *hook);
