/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/message.h"

#include <endian.h>
#include <errno.h>
#include <munge.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "util/clock.h"

#define MAGIC "KRS"
#define MAGIC_SIZE 3
#define MAX_HEAD_SIZE (256 << 10)

const char *munge_socket;

size_t frame_length(const unsigned char *header)
{
	uint32_t length;

	memcpy(&length, header + MAGIC_SIZE + 1, sizeof(length));
	length = be32toh(length);
	if (memcmp(header, MAGIC, MAGIC_SIZE) != 0)
		return fail("this is not krsi's protocol");
	if (header[MAGIC_SIZE] != PROTOCOL_VERSION)
		return fail("the peer speaks protocol %d, and this release %d; upgrade the older one",
			    header[MAGIC_SIZE], PROTOCOL_VERSION);
	return length && length <= MAX_FRAME_SIZE
		       ? length
		       : fail("a message of %u bytes is outside the limit of %d", length, MAX_FRAME_SIZE);
}

static munge_ctx_t new_context(void)
{
	munge_ctx_t context = munge_ctx_create();

	if (!context || (munge_socket && munge_ctx_set(context, MUNGE_OPT_SOCKET, munge_socket) != EMUNGE_SUCCESS))
		abort();
	return context;
}

static void free_context(munge_ctx_t *context)
{
	munge_ctx_destroy(*context);
}

#define FREED_CONTEXT __attribute__((cleanup(free_context)))

static const char *munge_problem(munge_ctx_t context, munge_err_t error)
{
	return munge_ctx_strerror(context) ? munge_ctx_strerror(context) : munge_strerror(error);
}

char *message_seal(const json_t *head, const char *records, uid_t reader, size_t *size)
{
	const char *payload = format("%s\n%s", json_line(head), records);
	FREED_CONTEXT munge_ctx_t context = new_context();
	munge_err_t error = munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, reader);
	char *credential = NULL, *frame;
	uint32_t length;

	if (error == EMUNGE_SUCCESS)
		error = munge_encode(&credential, context, payload, (int)strlen(payload));
	if (error != EMUNGE_SUCCESS)
		return fail_null("munge: %s", munge_problem(context, error));
	length = htobe32((uint32_t)strlen(credential));
	frame = format(MAGIC "%c....%s", PROTOCOL_VERSION, credential);
	*size = strlen(frame);
	memcpy(frame + MAGIC_SIZE + 1, &length, sizeof(length));
	free(credential);
	return frame;
}

bool message_parse(const char *payload, size_t size, struct message *message)
{
	const char *end = size ? memchr(payload, '\n', size) : NULL;

	if (!end || end - payload > MAX_HEAD_SIZE || memchr(payload, 0, size) || payload[size - 1] != '\n')
		return fail("the message is malformed");
	message->head = json_loadb(payload, (size_t)(end - payload), JSON_REJECT_DUPLICATES, NULL);
	message->records = copy_text(end + 1, size - (size_t)(end + 1 - payload));
	return (get_text(message->head, "kind") && get_number(message->head, "nonce")) ||
	       fail("the message is malformed");
}

bool message_open(const char *credential, struct message *message)
{
	FREED_CONTEXT munge_ctx_t context = new_context();
	void *payload = NULL;
	int size = 0, cipher = MUNGE_CIPHER_NONE;
	munge_err_t error = munge_decode(credential, context, &payload, &size, &message->uid, &message->gid);
	bool opened = error == EMUNGE_SUCCESS || fail("munge: %s", munge_problem(context, error));

	munge_ctx_get(context, MUNGE_OPT_CIPHER_TYPE, &cipher);
	opened = opened && (cipher != MUNGE_CIPHER_NONE || fail("the message is not encrypted")) &&
		 message_parse(payload, (size_t)size, message);
	free(payload);
	return opened;
}

static bool transfer(int socket, char *bytes, size_t size, short direction, int64_t deadline)
{
	while (size) {
		ssize_t moved =
			direction == POLLOUT ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);

		if (moved == 0)
			return fail("the connection was closed; the peer's log may say why");
		if (moved < 0 && errno != EAGAIN && errno != EINTR)
			return fail("%m");
		if (moved < 0 && poll(&(struct pollfd){socket, direction, 0}, 1, time_left(deadline)) == 0)
			return fail("no answer in time");
		bytes += moved > 0 ? moved : 0;
		size -= moved > 0 ? (size_t)moved : 0;
	}
	return true;
}

bool message_send(int socket, const json_t *head, const char *records, uid_t reader, int64_t deadline)
{
	size_t size;
	char *frame = message_seal(head, records, reader, &size);

	return frame && transfer(socket, frame, size, POLLOUT, deadline);
}

bool message_receive(int socket, struct message *message, int64_t deadline)
{
	unsigned char header[FRAME_HEADER_SIZE];
	char *credential;
	size_t length;

	if (!transfer(socket, (char *)header, sizeof(header), POLLIN, deadline) || !(length = frame_length(header)))
		return false;
	credential = allocate(length + 1);
	return transfer(socket, credential, length, POLLIN, deadline) && message_open(credential, message);
}

json_t *reply_head(json_int_t nonce, json_int_t part, bool more, const char *error)
{
	json_t *head = json_pack("{ss sI sI sb}", "kind", "reply", "nonce", nonce, "part", part, "more", more);

	set_text(head, "error", error);
	return head;
}
