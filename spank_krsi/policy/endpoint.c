/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/endpoint.h"

#include <arpa/inet.h>
#include <endian.h>

#include "tables.h"

#define MAX_HOST_LENGTH 253
#define MAPPED_PREFIX 96

static void set_address(struct network *network, int version, const void *bytes)
{
	uint64_t halves[2] = {0};

	memcpy(halves, bytes, version == 4 ? 4 : 16);
	*network = (struct network){version, version == 4 ? 32 : 128, be64toh(halves[0]), be64toh(halves[1])};
}

static void normalise(struct network *network)
{
	if (network->version == 6 && network->length >= MAPPED_PREFIX && !network->high && network->low >> 32 == 0xffff)
		*network = (struct network){4, network->length - MAPPED_PREFIX, network->low << 32, 0};
	network->high = krsi_top_bits(network->high, network->length);
	network->low = network->length > 64 ? krsi_top_bits(network->low, network->length - 64) : 0;
}

bool network_parse(const char *text, struct network *network)
{
	const char *slash = strchrnul(text, '/'), *address = copy_text(text, (size_t)(slash - text));
	int version = strchr(address, ':') ? 6 : 4;
	struct in6_addr bytes;
	uint64_t length;

	if (inet_pton(version == 4 ? AF_INET : AF_INET6, address, &bytes) != 1)
		return fail("'%.80s' is not an IP address; write it as 10.1.2.3, 10.0.0.0/8 or [2001:db8::1]:443",
			    text);
	set_address(network, version, &bytes);
	if (*slash && !parse_number(slash + 1, network->length, &length))
		return fail("the prefix length in '%.80s' must be from 0 to %u", text, network->length);
	if (*slash)
		network->length = (unsigned)length;
	normalise(network);
	return true;
}

bool network_of_socket_address(const struct sockaddr *address, struct network *network)
{
	if (address && address->sa_family == AF_INET)
		set_address(network, 4, &((const struct sockaddr_in *)address)->sin_addr);
	else if (address && address->sa_family == AF_INET6)
		set_address(network, 6, &((const struct sockaddr_in6 *)address)->sin6_addr);
	else
		return false;
	normalise(network);
	return true;
}

bool network_contains(const struct network *outer, const struct network *inner)
{
	struct network cut = *inner;

	if (outer->version != inner->version || outer->length > inner->length)
		return false;
	cut.length = outer->length;
	normalise(&cut);
	return cut.high == outer->high && cut.low == outer->low;
}

const char *address_text(const struct network *network)
{
	uint64_t halves[2] = {htobe64(network->high), htobe64(network->low)};

	return inet_ntop(network->version == 4 ? AF_INET : AF_INET6, halves, allocate(INET6_ADDRSTRLEN),
			 INET6_ADDRSTRLEN);
}

bool ports_parse(const char *text, struct ports *ports)
{
	strings ends = split(text, '-');
	uint64_t first, last;

	if (ends.count > 2 || !parse_number(ends.items[0], LAST_PORT, &first) ||
	    !parse_number(ends.items[ends.count - 1], LAST_PORT, &last) || !first || first > last)
		return fail("'%.80s' is not a port; write a number from 1 to %d, or a range such as 1-1023", text,
			    LAST_PORT);
	*ports = (struct ports){(uint16_t)first, (uint16_t)last};
	return true;
}

static bool parse_host(const char *host, struct endpoint_text *endpoint)
{
	strings groups = words("any @job-nodes @slurm @dns @loopback", " ");

	endpoint->host = host = lower_case(host);
	for (size_t i = 0; i < groups.count; i++) {
		if (same(host, groups.items[i])) {
			endpoint->kind = NAMES_ANY + i;
			return true;
		}
	}
	if (*host == '@')
		return fail("unknown group '%.80s'%s", host, suggestion(host, groups));
	if (strpbrk(host, ":/") || !host[strspn(host, "0123456789.")]) {
		endpoint->kind = NAMES_NETWORK;
		return network_parse(host, &endpoint->network);
	}
	endpoint->kind = NAMES_HOST;
	return (!host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789._-")] && strlen(host) <= MAX_HOST_LENGTH) ||
	       fail("'%.80s' is not a host name; write one host, a network, or 'any' for all", host);
}

bool endpoint_parse(const char *text, struct endpoint_text *endpoint)
{
	const char *colon = strrchr(text, ':'), *bracket = strchr(text, ']');

	*endpoint = (struct endpoint_text){.ports = ALL_PORTS};
	if (strstr(text, "://"))
		return fail("'%.80s' is a URL; write HOST or HOST:PORT", text);
	if (*text == '[') {
		if (!bracket || (bracket[1] && bracket[1] != ':'))
			return fail("'%.80s' must be [ADDRESS] or [ADDRESS]:PORT", text);
		return network_parse(copy_text(text + 1, (size_t)(bracket - text - 1)), &endpoint->network) &&
		       (!bracket[1] || ports_parse(bracket + 2, &endpoint->ports));
	}
	if (!colon || colon != strchr(text, ':'))
		return parse_host(text, endpoint);
	return parse_host(copy_text(text, (size_t)(colon - text)), endpoint) &&
	       ports_parse(colon + 1, &endpoint->ports);
}
