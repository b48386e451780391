/* SPDX-License-Identifier: GPL-2.0-or-later */
/* syslog(3) would wait for ever for a daemon that is stuck. These give up after a second, and report no failure. */
#pragma once

#include "util/text.h"

void syslog_lines(int priority, strings lines);
/*
 * Tells the administrator, on standard error (which the plugin copies to slurmd's log) and in syslog. It leaves the
 * last error as it was.
 */
void alert(const char *pattern, ...) PRINTF(1);
