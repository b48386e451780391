/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-acctd --verify. */
#pragma once

/* `heads` is a file with lines from syslog, "-" or NULL. It prints what it finds, and returns an exit status. */
int verify_database(const char *path, const char *heads);
