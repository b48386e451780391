/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile as it was written, in a file or on the plugstack line. */
#pragma once

#include "policy/environment.h"
#include "policy/operations.h"
#include "util/json.h"

#define PROFILE_VERSION 1
#define MAX_PROFILE_SIZE (16 << 20)
#define MAX_NAME_LENGTH 64
#define MAX_TEXT_LENGTH 1024
#define MAX_RULES 512	 /* a profile, with its includes */
#define MAX_VALUES 16384 /* paths, and again addresses, in the same */
#define MAX_TESTS 1024
#define MAX_PROFILES 4 /* a job, and a quarantine is one more */

struct rule {
	const char *id, *hint;
	const char *origin; /* "FILE:LINE" */
	enum krsi_verdict verdict;
	krsi_op_set ops;
	int error;
	bool is_otherwise;
	bool follows_links;
	bool is_only_private;
	bool alerts;
	bool is_detailed;
	strings values[SELECTOR_COUNT]; /* empty where the rule has no such selector */
};

struct include {
	const char *name, *origin;
};

/* An entry of "tests". Its keys but these are options of krsi explain. */
#define TEST_KEYS "expect op target comment"
#define TEST_OPTIONS "path from on protocol signal peer signed-by program user account workdir job nodes"
#define TEST_FLAGS "fileless sticky symlink"

struct profile_test {
	json_t *keys;
	const char *origin;
};

enum setting { UNSET, SET_OFF, SET_ON };

struct profile {
	const char *name, *description, *file;
	enum setting audit_mode;
	bool is_block;
	bool is_users;
	bool is_private; /* not every user could read all its files */
	struct environment environment;
	LIST(struct include) includes;
	LIST(struct rule) rules;
	enum setting otherwise_denies[KRSI_OP_COUNT];
	LIST(struct profile_test) tests; /* its own, and not its includes' */
};

/* Profiles and manifests are named alike. */
bool check_name(const char *kind, const char *name);
/*
 * Checks a value for a selector of the rule's operations, and adds it in its canonical form. It may keep `value`
 * itself. A failure leaves the rule as it was.
 */
bool rule_add_value(struct rule *rule, enum selector_id selector, const char *value);
bool check_rule_id(const char *id);
bool check_include(const char *name);
/* Once the rule has its verdict and selectors. */
bool rule_follow_links(struct rule *rule);
bool rule_keep_to_private(struct rule *rule);
/* Reads one of two keywords: the first is SET_OFF. */
bool parse_setting(const char *text, const char *off, const char *on, enum setting *setting);

/*
 * Adds to a profile that is all zeros but for its name. It keeps `file`, which is only for messages. It fails at the
 * first mistake, with "FILE:LINE"; for a rule id that is used twice, with ERROR_DUPLICATE_ID.
 */
bool profile_parse(struct profile *profile, const char *file, const char *text, size_t size);

/* Whether one of its allow rules, or with `anywhere` any rule or variable, has this ${...} value. */
bool profile_uses(const struct profile *profile, const char *variable, bool anywhere);

json_t *rule_json(const struct rule *rule);
/* A flattened profile as a file that means the same. */
json_t *profile_json(const struct profile *profile);
/* Of what it decides, so a reworded hint or description doesn't change it. */
const char *profile_digest(const struct profile *profile);
/* The same from what profile_json() gave, which it changes. */
const char *profile_json_digest(json_t *object);
