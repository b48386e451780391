/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "enforce/locks.h"

#include "util/clock.h"
#include "util/files.h"

#define NODE_TIMEOUT (60LL * SECOND)
#define LOAD_TIMEOUT (600LL * SECOND) /* several loads, each of which takes a minute under emulation */

static int take(const char *path, int operation, int64_t timeout)
{
	return make_trusted_directory(RUN_DIR, 0755) ? lock_file(path, operation, timeout) : -1;
}

int hooks_hold(void)
{
	return take(RUN_DIR "/hooks.lock", LOCK_SH, NODE_TIMEOUT);
}

int hooks_claim(void)
{
	return take(RUN_DIR "/hooks.lock", LOCK_EX, 0);
}

int load_lock(void)
{
	return take(RUN_DIR "/load.lock", LOCK_EX, LOAD_TIMEOUT);
}

int node_lock(void)
{
	return take(RUN_DIR "/lock", LOCK_EX, NODE_TIMEOUT);
}
