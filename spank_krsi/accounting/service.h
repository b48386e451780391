/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of krsi-acctd. serve.c calls answer.c, and never the reverse. */
#pragma once

#include "accounting/message.h"
#include "accounting/store.h"

struct service {
	const char *database;
	const char *readers; /* a group whose members read every job, or NULL */
	int64_t retention;   /* 0 keeps everything */
	int listener;
};

/* Takes requests, and stores records. It returns only on failure, with the error set. No client can make it wait. */
void service_serve(const struct service *service, const struct store *store);
/*
 * Answers a query in a thread of its own, which then owns the socket, and needs `service` but not `request`. If too
 * many are running, it fails, and the socket is still the caller's.
 */
bool service_answer(const struct service *service, int socket, const struct message *request);
/* A record of type "usage": how many queries are running, may run, and have been refused for that. */
json_t *service_usage(void);
