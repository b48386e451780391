/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The wire format. A frame is "KRS", a version byte, a big-endian length and a munge credential, whose
 * payload is a line of JSON and then records. A connection carries one request and its replies.
 */
#pragma once

#include <sys/types.h>

#include "util/json.h"

#define PROTOCOL_VERSION 1
#define FRAME_HEADER_SIZE 8
#define MAX_FRAME_SIZE (1 << 20) /* munged's own limit */
#define MAX_PAYLOAD_SIZE (700 << 10)
#define BATCH_SIZE (128 << 10) /* a payload takes no more records once it is this large */

struct message {
	json_t *head;
	const char *records; /* JSON Lines */
	uid_t uid;	     /* its sender's */
	gid_t gid;
};

/* NULL for munged's usual socket. Set it before any thread starts. */
extern const char *munge_socket;

/* Reads a frame's header. Returns the length of its credential; or 0, with an error. */
size_t frame_length(const unsigned char *header);
/* Makes a frame that only `reader` can open, and only once. It may hold NULs. Fails if munged does. */
char *message_seal(const json_t *head, const char *records, uid_t reader, size_t *size);
/* Fails on a credential that is forged, replayed, unencrypted or for another reader. The caller must check `uid`. */
bool message_open(const char *credential, struct message *message);
/* The part of message_open() that follows munge. It doesn't set `uid` or `gid`. */
bool message_parse(const char *payload, size_t size, struct message *message);

/* The head of one part of the service's reply. `error` may be NULL. */
json_t *reply_head(json_int_t nonce, json_int_t part, bool more, const char *error);

/*
 * These take a non-blocking socket, which is of no more use after a failure. The deadline doesn't cover munged, and
 * missing it is not ERROR_TIMED_OUT. With a deadline of 0, they never wait for the peer.
 */
bool message_send(int socket, const json_t *head, const char *records, uid_t reader, int64_t deadline);
bool message_receive(int socket, struct message *message, int64_t deadline);
