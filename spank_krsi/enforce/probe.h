/* What this kernel can do. Each failure's message has the fix. */
#pragma once

#include <bpf/btf.h>

#include "enforce/build.h"

/* `kernel` is the kernel's BTF, or NULL if it has none. */
bool check_lsm_built(const struct btf *kernel);
/* Passes if the list can't be read, since only a denial proves anything. */
bool check_lsm_active(void);

/* Provokes a real denial. Attaching succeeds even where BPF programs are never asked. */
bool prove_enforcement(const struct build *build);
/* Has the kernel hash a file. The build must be loaded with KRSI_NEEDS_DIGESTS. */
bool prove_hashing(const struct build *build);
