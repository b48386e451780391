/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An event from the kernel as a record's fields, and a record as words for people. */
#pragma once

#include "state.h"
#include "util/json.h"

/* The caller has checked that the event's `op` is in range. Everything is copied. */
void event_fill(json_t *record, const struct krsi_event *event);
/*
 * "set other-write on /home/ada/out by chmod". This is safe for a terminal. It takes any record, and may overwrite
 * the last error.
 */
const char *event_phrase(const json_t *record);
/* "10.0.0.1:22" or "[::1]:22"; NULL if it has no address. */
const char *event_endpoint(const json_t *record);
/* The same for a change to a running job's policy: what, by whom and why. */
const char *change_phrase(const json_t *change);
