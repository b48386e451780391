/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The site's configuration: our arguments in plugstack.conf. */
#pragma once

#include "policy/library.h"
#include "site/slurm_conf.h"
#include "site/users.h"
#include "util/json.h"

#define DEFAULT_ACCOUNTING_PORT 6821

enum require_kind { REQUIRE_USER, REQUIRE_GROUP, REQUIRE_ACCOUNT, REQUIRE_PARTITION, REQUIRE_ALL, REQUIRE_OTHER };

struct requirement {
	enum require_kind kind;
	const char *pattern, *profile, *argument;
};

struct site {
	const char *origin; /* "FILE:LINE", or the file alone */
	strings arguments;
	strings mistakes; /* see site/mistakes.h */
	struct library library;
	bool names_policy_dir;
	const char *log_dir;
	const char *default_profile;
	const char *accounting;
	const char *alert_command;
	strings trusted_hosts;
	enum setting audit_mode, keep_loaded, protect, user_profiles;
	LIST(struct requirement) requirements;
};

/*
 * `plugstack` is the file that the default policy_dir lies beside. The site points into `arguments` and `origin`,
 * and no file is read. A failure names the first bad argument, and still sets all the others.
 */
bool site_parse(struct site *site, strings arguments, const char *plugstack, const char *origin);
/* Splits "HOST[:PORT]". The port defaults to DEFAULT_ACCOUNTING_PORT. A failure sets neither. */
bool parse_service_address(const char *text, const char **host, const char **port);
/* Fails unless it is a host or a network, and less than all of them. */
bool check_trusted_host(const char *text);
/* Fails unless a profile could have this name, with or without "shipped:". */
bool check_reference(const char *name);
