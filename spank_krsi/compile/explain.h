/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks a compiled policy about one operation, through the code that the kernel runs. */
#pragma once

#include "compile/table.h"
#include "policy/endpoint.h"

struct question {
	enum krsi_op op;
	uint64_t masks[KRSI_MASKS];
	const char *path;	/* without symlinks; "@name" if abstract; NULL if it has none */
	struct network address; /* version 0 if it has none */
	struct network source;	/* the same */
	unsigned port;
	bool peer_is_by_address;
	const char *program;
	bool makes_symlink;
};

struct answer {
	LIST(unsigned) rules; /* every rule that matched, in order */
	int error;	      /* 0 if the operation goes ahead */
	bool is_watched;      /* if not, the kernel allows it without reading the rules */
};

/* The answer's rules are indexes into those of the policy that was compiled. */
struct answer explain(const struct table *table, const struct question *question);
/* Whether renaming one path to another is refused with EXDEV. */
bool explain_crosses_rules(const struct table *table, const char *from, const char *to);
