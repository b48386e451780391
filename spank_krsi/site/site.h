/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The site's configuration: our arguments in plugstack.conf. */
#pragma once

#include "policy/library.h"
#include "site/arguments.h"
#include "site/slurm_conf.h"
#include "site/users.h"
#include "util/json.h"

#define DEFAULT_ACCOUNTING_PORT 6821

/* Those before REQUIRE_ALL have a pattern. */
enum require_kind {
	REQUIRE_USER,
	REQUIRE_GROUP,
	REQUIRE_ACCOUNT,
	REQUIRE_PARTITION,
	REQUIRE_QOS,
	REQUIRE_RESERVATION,
	REQUIRE_ALL,
	REQUIRE_OTHER
};

extern const strings require_kinds;

/* Or an exemption. */
struct requirement {
	enum require_kind kind;
	const char *pattern;
	bool is_plain;	     /* it has no wildcard */
	const char *profile; /* it may have ${account} */
	struct argument argument;
};

typedef LIST(struct requirement) requirements;

struct site {
	const char *origin; /* "FILE:LINE", or the file alone */
	strings arguments;  /* with those of the included files in place of include= */
	strings mistakes;   /* see site/mistakes.h */
	strings warnings;
	struct library library;
	bool names_policy_dir;
	const char *log_dir;
	const char *default_profile;
	const char *accounting;
	const char *alert_command;
	strings trusted_hosts;
	enum setting audit_mode, keep_loaded, protect, user_profiles;
	requirements requirements, exemptions;
};

/*
 * `plugstack` is the file that the default policy_dir lies beside. The site points into `origin`, and no file is
 * read but those of include=. A failure names the first bad argument, and still sets all the others.
 */
bool site_parse(struct site *site, strings line, const char *plugstack, const char *origin);
/* The same for a draft, whose files may be anyone's. */
bool site_parse_draft(struct site *site, strings line, const char *plugstack, const char *origin);
/* Splits "HOST[:PORT]". The port defaults to DEFAULT_ACCOUNTING_PORT. A failure sets neither. */
bool parse_service_address(const char *text, const char **host, const char **port);
/* Fails unless it is a host or a network, and less than all of them. */
bool check_trusted_host(const char *text);
/* Fails unless a profile could have this name, with or without "shipped:". */
bool check_reference(const char *name);
/* A requirement's profile, for one account. NULL if it has no ${account}. */
const char *name_for_account(const char *name, const char *account);
