/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Talking to the accounting service, at an address as plugstack.conf gives it. These wait for DNS, munged and the
 * network, so none is for use under the node's lock. No failure has a code, not even a timeout.
 */
#pragma once

#include "records/query.h"

/* Returns a non-blocking socket, good for one request, for the caller to close; or -1. */
int service_connect(const char *address);
/*
 * Returns true once the records are on the service's disk. After a failure they may be there too; sending them again
 * is harmless.
 */
bool service_submit(const char *address, const char *records);
/* Reads one record, which service.h describes. */
bool service_ask_usage(const char *address, record_reader *reader, void *context);
/*
 * Takes a socket from service_connect(), which the caller still closes. If the answer breaks off, as when the reader
 * keeps the service waiting, it connects again and goes on. It may still fail after some records have been read.
 */
bool service_query(const char *address, int socket, const struct query *query, record_reader *reader, void *context);
