/* Which kernel programs a policy needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "enforce/shapes.h"

struct hook {
	const char *program;
	const char *name;   /* the kernel's, for the hook */
	uint32_t needed_by; /* bits of a policy's `needs`; 0 for every policy */

	/* Which kernels have a use for the program. Vendors mix eras, so these are for kernel_has(). */
	const char *only_with, *only_without;
	int arguments; /* if the hook has a program for each count */

	bool runs_first;    /* so it is attached after any other program of ours on its hook */
	bool voids_digests; /* so it stays for as long as any are kept */
};

/* In the order in which they are attached. */
extern const struct hook hooks[];
extern const size_t hook_count;

bool hook_is_needed(const struct hook *hook, uint32_t needs);

enum hook_use {
	HOOK_USED,
	HOOK_UNUSED,   /* this kernel has no use for the program */
	HOOK_UNUSABLE, /* it has, but the program can't be trusted on it; the error says why */
};

enum hook_use hook_use(const struct hook *hook, const struct btf *kernel);
