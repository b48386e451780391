/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Operations, selectors and verdicts, for the parser, the compiler, records and help. bpf/operations.h has the rows. */
#pragma once

#include "tables.h"
#include "util/text.h"

enum selector_id {
	SELECTOR_BITS,
	SELECTOR_PATH,
	SELECTOR_SIGNED_BY,
	SELECTOR_FILELESS,
	SELECTOR_TO,
	SELECTOR_ON,
	SELECTOR_PROTOCOL,
	SELECTOR_PEER,
	SELECTOR_SIGNALS,
	SELECTOR_FAMILY,
	SELECTOR_FEATURE,
	SELECTOR_STICKY,
	SELECTOR_FROM,
	SELECTOR_PROGRAM,
	SELECTOR_COUNT,
};

enum selector_kind { TAKES_CHOICES, TAKES_BOOLEAN, TAKES_PATHS, TAKES_ENDPOINTS, TAKES_MANIFESTS };

#define MAX_CHOICES 64

struct selector {
	const char *key;
	enum selector_kind kind;
	int mask;			  /* see selector_mask() */
	const char *field;		  /* of an event */
	const char *choices[MAX_CHOICES]; /* by bit */
};

/* Which member of union krsi_detail an operation's events fill in. */
enum detail {
	DETAIL_NONE,
	DETAIL_MODES,
	DETAIL_INODE,
	DETAIL_NETWORK,
	DETAIL_PROCESS,
	DETAIL_IPC,
	DETAIL_KEY,
	DETAIL_CALLER
};

struct operation {
	const char *name;
	enum selector_id main_selector;
	unsigned other_selectors;
	enum detail detail;
	const char *phrase, *hint;
};

_Static_assert(SELECTOR_COUNT <= KRSI_BITS_OF(unsigned), "too many selectors for other_selectors");

struct verdict {
	const char *name;   /* in profiles and `krsi explain` */
	const char *action; /* in records, where a would-deny is an audit with a flag */
	const char *past;   /* for people */
};

/* Those that a rule can name. */
#define FOR_EACH_WRITTEN_VERDICT(verdict) for (enum krsi_verdict verdict = 0; verdict < KRSI_WOULD_DENY; verdict++)

extern const struct verdict verdicts[KRSI_WOULD_DENY + 1];
extern const struct selector selectors[SELECTOR_COUNT];
extern const struct operation operations[KRSI_OP_COUNT];

#define FOR_EACH_OP(op, set) \
	for (enum krsi_op op = 0; op < KRSI_OP_COUNT; op++) \
		if (((set) >> op) & 1)

strings operation_names(void);
bool operation_takes(enum krsi_op op, enum selector_id selector);
/* Which of a clause's masks holds a selector's values. */
int selector_mask(enum krsi_op op, enum selector_id selector);

/* These ignore letter case. They return -1 with an error that suggests what was meant. */
int find_operation(const char *name);
int find_choice(enum selector_id selector, const char *name);
int find_errno(const char *name);

/* These never fail: a bit with no name is given as a number, and an errno that no rule may name as EPERM. */
const char *choice_name(enum selector_id selector, unsigned bit);
const char *errno_name(int error);
