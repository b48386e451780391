/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text as editors save it. */
#pragma once

#include "util/text.h"

/* A copy in UTF-8. It takes a byte order mark, and UTF-16 that has one. The error begins "FILE:1". */
char *text_as_saved(const char *file, const char *bytes, size_t size);
