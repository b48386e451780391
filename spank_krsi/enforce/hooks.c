/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/hooks.h"

#include "krsi.skel.h"

#define HOOK_ROW(function, hook, prototypes, ...) \
	{#function, offsetof(struct krsi, progs.function), hook, prototypes, .needed_by = __VA_ARGS__},

const struct hook hooks[] = {
#include "hooks.rows"
};

const size_t hook_count = COUNT_OF(hooks);

bool hook_is_needed(const struct hook *hook, krsi_needs needs)
{
	return !hook->needed_by || (hook->needed_by & needs);
}

static bool takes_shape(const struct hook *hook, const char *shape)
{
	return strstr(format(" or %s or ", hook->shapes), format(" or %s or ", shape));
}

enum hook_use hook_use(const struct hook *hook, const struct kernel_btf *kernel)
{
	const char *shape;

	if (!hook->shapes)
		return HOOK_USED;
	if ((hook->only_with && !kernel_has(kernel, hook->only_with)) ||
	    (hook->only_without && kernel_has(kernel, hook->only_without)))
		return HOOK_UNUSED;
	if (hook->reads_registers && !kernel_has(kernel, "pt_regs.orig_ax") &&
	    !kernel_has(kernel, "pt_regs.syscallno")) {
		set_error("on this processor, this release can't use the %s hook", hook->name);
		return HOOK_UNUSABLE;
	}
	if (!(shape = hook_shape(kernel, hook->name)))
		return HOOK_UNUSABLE;
	if (takes_shape(hook, shape))
		return HOOK_USED;
	for (const struct hook *other = hooks; other < hooks + hook_count; other++)
		if (same(other->name, hook->name) && other->needed_by == hook->needed_by && takes_shape(other, shape))
			return HOOK_UNUSED;
	set_error("this kernel's %s hook has a shape that this release doesn't know, %s", hook->name, shape);
	return HOOK_UNUSABLE;
}
