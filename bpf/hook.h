/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Defining a program. The loader's table of hooks is made from these definitions, in their order. */
#pragma once

#include "kernel.h"

/*
 * HOOK(program, hook, (shapes, needs, ...), arguments...) { body }
 *
 * The part in brackets begins a `struct hook`; see enforce/hooks.h. The verifier lets a program read a word past a
 * hook's last argument, and any word as a number. So before you add a shape, read the hook's callers.
 */
#define HOOK(program, hook, row, ...) PROGRAM("lsm/", program, hook, row, ##__VA_ARGS__)
#define SLEEPING_HOOK(program, hook, row, ...) PROGRAM("lsm.s/", program, hook, row, ##__VA_ARGS__)
#define TRACEPOINT(program, hook, row, ...) PROGRAM("tp_btf/", program, hook, row, ##__VA_ARGS__)

/* CGROUP_HOOK(program, hook, needs, context) { body }, on the root cgroup. These are stable, so they have no shapes. */
#define CGROUP_DROP 0
#define CGROUP_PASS 1
/* So is TASK_ITERATOR(program, needs, context) { body }, which runs for each task when its pin is read. */
#define TASK_ITERATOR(program, needs, context) CGROUP_HOOK(program, "iter/task", needs, context)

#ifdef LIST_HOOKS
#define UNPACK(...) __VA_ARGS__
/* clang-format off */
#define PROGRAM(kind, program, hook, row, ...) @HOOK_ROW(program, #hook, UNPACK row)@
#define CGROUP_HOOK(program, hook, needs, context) @HOOK_ROW(program, hook, NULL, needs)@
/* clang-format on */
#else
#define CGROUP_HOOK(program, hook, needs, context) SEC(hook) int program(context)
#define PROGRAM(kind, program, hook, row, ...) SEC(kind #hook) int BPF_PROG(program, ##__VA_ARGS__)
#endif

#define EVERY_POLICY 0
#define OP KRSI_OP_BIT

/* A hook's result, in a form whose range the verifier can see. */
static __always_inline int refuse_with(__u32 error)
{
	long result = -(long)error;

	/* In C, the compiler would test a copy. */
	asm volatile("if %0 s> 0 goto +1; if %0 s>= -255 goto +1; %0 = -1" : "+r"(result));
	return result;
}
