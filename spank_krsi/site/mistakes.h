/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plugstack text that parses, but can't be what was meant. It keeps the meaning that it parses to. */
#pragma once

#include "util/text.h"

#define ARGUMENT_KEYS \
	STRINGS("require", "profile", "exempt", "include", "policy_dir", "default", "mode", "log_dir", "accounting", \
		"keep_loaded", "protect", "user_profiles", "trusted_hosts", "alert_command")

/* These return what is wrong and its fix, or NULL. */

/* Of a character that an editor shows as a space, or not at all. */
const char *hidden_character(const char *text);
const char *argument_mistake(const char *argument);

/* Whether it begins as one of our arguments does. */
bool looks_like_argument(const char *text);
