/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Manifests in the kernel, where the jobs that use the same one share it. Changing them needs the node's lock. */
#pragma once

#include "enforce/pinned.h"
#include "trust/manifest.h"

struct krsi_manifest manifest_description(const struct manifest *manifest);
/* Puts a manifest's digests in the kernel unless they are there, and returns its slot or -1. */
int manifest_share(const struct pinned *pinned, const struct manifest *manifest);
/* Whether this build has it in the kernel, byte for byte. Only a verified manifest is put there. */
bool manifest_is_held(const struct manifest *manifest);
/* Drops the manifests that no binding uses. */
void manifests_trim(const struct pinned *pinned);
