/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Getting our programs past the verifier, through libbpf's skeleton. */
#pragma once

#include "enforce/hooks.h"
#include "krsi.skel.h"

#define ON_UNKNOWN_KERNEL "install a newer spank_krsi, or boot a kernel that passes krsi selftest"

typedef LIST(const struct hook *) hook_list;

/*
 * Loads these programs, with this build's pinned maps, which it makes if need be. The caller has the load lock, and
 * frees the result with krsi__destroy(). Fails with ERROR_HOOK_REFUSED if the kernel refused one program.
 */
struct krsi *skeleton_load(hook_list chosen, const struct kernel_btf *kernel, bool with_casts);
/* Returns a link for the caller to destroy, or NULL with errno set. */
struct bpf_link *skeleton_attach(const struct krsi *skeleton, const struct hook *hook);
