/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The database's tables, and the way to them from each earlier release's. */
#pragma once

#include "accounting/database.h"

#define SCHEMA_VERSION 2

/* For the service's one writer. It makes the schema, or migrates to it, and refuses a newer one. */
bool store_open(struct store *store, const char *path);
/* For anyone else. It fails unless that has been done. The caller closes either, even after a failure. */
bool store_open_current(struct store *store, const char *path);
