/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records on their way to the service, gathered into messages of a good size. */
#pragma once

#include "util/json.h"

struct batch {
	const char *address;
	char *text;
	size_t size;
};

/* Its text is in the current pool. */
struct batch batch_begin(const char *address);
/* Returns false, with no error, for one that the service would refuse, and the rest of its batch with it. */
bool batch_add(struct batch *batch, const json_t *record);
/* It must then be sent before another is added. */
bool batch_is_full(const struct batch *batch);
bool batch_send(struct batch *batch);
