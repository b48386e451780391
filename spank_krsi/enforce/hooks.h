/* Which kernel programs a policy needs. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kernels differ in their hooks, and vendors mix eras, so these are read from BTF and not from versions. */
enum hook_condition {
	EVERY_KERNEL,
	ONCE_ATTACHED_STAYS, /* every kernel, until the build goes: a map that outlives jobs depends on it */
	IF_HOOK_EXISTS,
	IF_SETATTR_HAS_IDMAP,
	UNLESS_SETATTR_HAS_IDMAP,
	IF_SENDPAGE_EXISTS,
};

struct hook {
	const char *program;
	uint32_t needed_by; /* bits of a policy's `needs`; 0 for every policy */
	enum hook_condition condition;
};

/* In the order in which they are attached. */
extern const struct hook hooks[];
extern const size_t hook_count;

bool hook_is_needed(const struct hook *hook, uint32_t needs);
bool kernel_has_hook(const struct btf *kernel, const char *name);
/* `name` is the kernel's name for the hook. */
bool hook_suits_kernel(const struct hook *hook, const char *name, const struct btf *kernel);
