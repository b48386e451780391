/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `krsi selftest` tries: each operation, by every route that we know to it. */
#pragma once

#include <stddef.h>

#include "tables.h"

/* The two sides of a rule on files. They are directories, and the last bytes of an unsigned and a signed program. */
#define DENIED_WORD "deny"
#define ALLOWED_WORD "free"

enum probe_flags {
	PRIVATE_ONLY = 1 << 0,	  /* it is not tried in a site's folders */
	NO_ALLOWED_CASE = 1 << 1, /* the rule denies it wherever it aims */
	GIVES_EXDEV = 1 << 2,	  /* and is not counted */
	SEEMS_TO_WORK = 1 << 3,	  /* only the count shows the denial */
	REPEATS = 1 << 4,	  /* the kernel may ask more than once */
	MAY_LEAVE_FILE = 1 << 5,
	NO_ACTOR = 1 << 6,
	ESSENTIAL = 1 << 7, /* where even this can't be tried, nothing has been shown */
};

/*
 * `setup` and `attempt` are lines for krsi-try; the first may be several, with ';' between. In them, '%' is
 * the side being tried, '#' and '^' are a number and a port that no other trial has, and '$' is a new directory on
 * that side.
 */
struct probe {
	const char *route, *setup, *attempt;
	unsigned flags;
	const char *file_system; /* if it is only for one */
};

enum subject {
	ON_KERNEL,
	ON_FILES,    /* tried in each folder too */
	ON_CHANGES,  /* the same, and a denied attempt must have changed nothing */
	ON_OUTSIDER, /* the denied side is a process outside the job... */
	ON_JOB,	     /* ...or one inside, and the attempt comes from outside */
	ON_SERVICE,  /* the set-up starts a server, which on the denied side is outside the job... */
	ON_PORTS,    /* ...or inside, and the attempt comes from outside */
};

/* Probes that are tried under the same rules. */
struct probe_group {
	enum krsi_op op;
	enum subject subject;
	const char *rules;	      /* JSON with single quotes; ${home} is the scratch directory */
	const char *denied, *allowed; /* what '%' stands for. Without `allowed`, only denials are tried */
	const struct probe *probes;   /* the last is all zeros */
};

extern const struct probe_group probe_groups[];
extern const size_t probe_group_count;
