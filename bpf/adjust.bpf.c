/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's limits, priority, CPUs and memory placement: adjust and adjusted. */
#include "adjust.h"

#define ADJUST_HOOK(program, hook, shape) \
	HOOK(program, hook, (shape, ADJUSTING), struct task_struct *target) \
	{ \
		return on_adjust(address_of(target)); \
	}

ADJUST_HOOK(krsi_limit, task_setrlimit, "int(task_struct*, int, rlimit*)")
ADJUST_HOOK(krsi_nice, task_setnice, "int(task_struct*, int)")
ADJUST_HOOK(krsi_ionice, task_setioprio, "int(task_struct*, int)")
ADJUST_HOOK(krsi_scheduler, task_setscheduler, "int(task_struct*)")
ADJUST_HOOK(krsi_migrate, task_movememory, "int(task_struct*)")
