/* How others know of the node logger: it holds a lock on this file, which dies with it. */
#pragma once

#include <fcntl.h>

#include "enforce/build.h"

#define LOGGER_LOCK RUN_DIR "/krsid.lock"

/* 0 if none is running. */
pid_t logger_pid(void);
/* Shields the logger from signals exactly while a binding asks for it. */
void logger_protect(const struct build *build, pid_t logger);
