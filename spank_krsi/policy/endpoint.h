/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of `to`, `on` and `from`: a network, host or group, with ports. */
#pragma once

#include <sys/socket.h>

#include "util/text.h"

#define LAST_PORT 65535

struct network {
	int version; /* 4 or 6 */
	unsigned length;
	uint64_t high, low; /* as in struct krsi_address */
};

struct ports {
	uint16_t first, last; /* 0 to LAST_PORT where none were given */
};

#define ALL_PORTS ((struct ports){0, LAST_PORT})

struct endpoint {
	struct network network;
	struct ports ports;
};

typedef LIST(struct endpoint) endpoints;

enum endpoint_kind {
	NAMES_NETWORK,
	NAMES_HOST,
	NAMES_ANY,
	NAMES_JOB_NODES,
	NAMES_SLURM,
	NAMES_DNS,
	NAMES_LOOPBACK,
	/* No profile can name these. */
	NAMES_OWN_ADDRESSES,
	NAMES_ALLOCATION, /* @job-nodes, without where salloc ran */
};

struct endpoint_text {
	enum endpoint_kind kind;
	const char *host;
	struct network network;
	struct ports ports;
};

/* These check only the syntax, and look nothing up. The error quotes the text, but doesn't say where it was. */
bool endpoint_parse(const char *text, struct endpoint_text *endpoint);
bool ports_parse(const char *text, struct ports *ports);
/* "ADDRESS" or "ADDRESS/LENGTH". An IPv4-mapped address becomes IPv4. */
bool network_parse(const char *text, struct network *network);
/* False, with no error, for NULL or a family that is not IP. */
bool network_of_socket_address(const struct sockaddr *address, struct network *network);
bool network_contains(const struct network *outer, const struct network *inner);
/* The address alone. */
const char *address_text(const struct network *network);
