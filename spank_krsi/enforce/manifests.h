/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Manifests in the kernel, where the jobs that use the same one share it. These need the node's lock. */
#pragma once

#include "enforce/pinned.h"

/* Puts a manifest's sorted digests in the kernel unless they are there, and returns its slot or -1. */
int manifest_share(const struct pinned *pinned, const struct krsi_manifest *manifest, const void *digests);
/* Drops the manifests that no binding uses. */
void manifests_trim(const struct pinned *pinned);
