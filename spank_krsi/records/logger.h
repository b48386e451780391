/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How others know of the node logger: it holds a lock on this file, which dies with it. */
#pragma once

#include <fcntl.h>

#include "enforce/pinned.h"

#define LOGGER_LOCK RUN_DIR "/krsid.lock"

/* 0 if none is running. */
pid_t logger_pid(void);
/* Shields the logger from signals exactly while a binding asks for it. Needs the node's lock. */
void logger_protect(const struct pinned *pinned, pid_t logger);
/* Whether that would change nothing. Needs no lock. */
bool logger_protection_is_right(const struct pinned *pinned, pid_t logger);
