/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Talking to the accounting service, at an address as plugstack.conf gives it. */
#pragma once

#include "records/query.h"

/* Returns a non-blocking socket, or -1. */
int service_connect(const char *address);
/* Returns true once the records are on the service's disk. */
bool service_submit(const char *address, const char *records);
bool service_query(int socket, const struct query *query, record_reader *reader, void *context);
