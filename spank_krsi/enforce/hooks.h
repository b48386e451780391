/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our programs, the hooks that they are for, and which policies need them. The rows are the HOOK()s in bpf/. */
#pragma once

#include "enforce/kernel_btf.h"
#include "tables.h"

struct hook {
	const char *program;
	size_t skeleton_offset;
	const char *name; /* the kernel's, for the hook */

	/* The prototypes that the program was written for, with " or " between. See hook_shape(). NULL if it is stable.
	 */
	const char *shapes;
	krsi_needs needed_by; /* 0 for every policy */

	/* Which kernels have a use for the program. Vendors mix eras, so these are for kernel_has(). */
	const char *only_with, *only_without;

	bool runs_first;      /* so it is attached after any other program of ours on its hook */
	bool voids_digests;   /* so it stays for as long as any are kept */
	bool reads_registers; /* so it is only for the architectures that compat.h knows */
};

/* In the order in which they are attached. */
extern const struct hook hooks[];
extern const size_t hook_count;

bool hook_is_needed(const struct hook *hook, krsi_needs needs);

enum hook_use {
	HOOK_USED,
	HOOK_UNUSED,   /* this kernel has no use for the program */
	HOOK_UNUSABLE, /* it has, but the program can't be trusted on it; the error says why */
};

enum hook_use hook_use(const struct hook *hook, const struct kernel_btf *kernel);
