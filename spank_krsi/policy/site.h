/* The site's configuration: our arguments in plugstack.conf. */
#pragma once

#include "policy/profile.h"
#include "policy/slurm_conf.h"
#include "policy/variables.h"

#define DEFAULT_ACCOUNTING_PORT 6821

enum require_kind { REQUIRE_USER, REQUIRE_GROUP, REQUIRE_ACCOUNT, REQUIRE_PARTITION, REQUIRE_ALL, REQUIRE_OTHER };

struct requirement {
	enum require_kind kind;
	const char *pattern, *profile, *argument;
};

struct site {
	const char *origin; /* "FILE:LINE", or the file alone */
	strings arguments;
	const char *policy_dir, *shipped_dir, *log_dir;
	const char *default_profile;
	const char *accounting;
	enum setting audit_mode, keep_loaded, protect;
	LIST(struct requirement) requirements;
	LIST(struct profile) profiles; /* what the line says of each */
	bool skips_owner_checks;       /* only where nothing will be enforced */
};

/* `plugstack` is the file that the default policy_dir lies beside. */
bool site_parse(struct site *site, strings arguments, const char *plugstack, const char *origin);
/* Splits "HOST[:PORT]". */
bool parse_service_address(const char *text, const char **host, const char **port);

struct chosen {
	const char *name, *reason;
	bool softened; /* to audit mode, by the site's roll-out switch */
	bool is_required;
};

typedef LIST(struct chosen) selection;

/* A job's profiles, the required ones first. `choice` is the user's option, or NULL. */
bool site_select(const struct site *site, struct job_facts *job, const char *choice, selection *profiles);
