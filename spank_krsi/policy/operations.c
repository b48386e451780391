/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/operations.h"

#include <errno.h>
#include <signal.h>
#include <strings.h>

#define WITH(name) (1U << SELECTOR_##name)
#define TEXT(name, text) text,
#define SIGNAL(name) [SIG##name - 1] = #name

/* clang-format off */
const struct selector selectors[SELECTOR_COUNT] = {
	[SELECTOR_BITS] = {"bits", TAKES_CHOICES, 0, "bit", {KRSI_MODES(TEXT)}},
	[SELECTOR_PATH] = {.key = "path", .kind = TAKES_PATHS},
	[SELECTOR_SIGNED_BY] = {.key = "signed_by", .kind = TAKES_MANIFESTS, .mask = 1},
	[SELECTOR_FILELESS] = {"fileless", TAKES_BOOLEAN, 0, "fileless", {"false", "true"}},
	[SELECTOR_TO] = {.key = "to", .kind = TAKES_ENDPOINTS},
	[SELECTOR_ON] = {.key = "on", .kind = TAKES_ENDPOINTS},
	[SELECTOR_PROTOCOL] = {"protocol", TAKES_CHOICES, 0, "protocol", {KRSI_PROTOCOLS(TEXT)}},
	[SELECTOR_PEER] = {"peer", TAKES_CHOICES, 0, "peer", {KRSI_PEERS(TEXT)}},
	[SELECTOR_SIGNALS] = {"signals", TAKES_CHOICES, 1, "signal", {
		SIGNAL(HUP), SIGNAL(INT), SIGNAL(QUIT), SIGNAL(ILL), SIGNAL(TRAP), SIGNAL(ABRT), SIGNAL(BUS),
		SIGNAL(FPE), SIGNAL(KILL), SIGNAL(USR1), SIGNAL(SEGV), SIGNAL(USR2), SIGNAL(PIPE), SIGNAL(ALRM),
		SIGNAL(TERM), SIGNAL(CHLD), SIGNAL(CONT), SIGNAL(STOP), SIGNAL(TSTP), SIGNAL(TTIN), SIGNAL(TTOU),
		SIGNAL(URG), SIGNAL(XCPU), SIGNAL(XFSZ), SIGNAL(VTALRM), SIGNAL(PROF), SIGNAL(WINCH), SIGNAL(IO),
		SIGNAL(PWR), SIGNAL(SYS)}},
	[SELECTOR_FAMILY] = {"family", TAKES_CHOICES, 0, "family", {
		[1] = "unix", "inet", "ax25", "ipx", "appletalk", "netrom", "bridge", "atmpvc", "x25", "inet6", "rose",
		"decnet", "netbeui", "security", "key", "netlink", "packet", "ash", "econet", "atmsvc", "rds", "sna",
		"irda", "pppox", "wanpipe", "llc", "ib", "mpls", "can", "tipc", "bluetooth", "iucv", "rxrpc", "isdn",
		"phonet", "ieee802154", "caif", "alg", "nfc", "vsock", "kcm", "qipcrtr", "smc", "xdp", "mctp"}},
	[SELECTOR_FEATURE] = {"feature", TAKES_CHOICES, 0, "feature", {KRSI_FEATURES(TEXT)}},
	[SELECTOR_STICKY] = {"sticky", TAKES_BOOLEAN, 1, "sticky", {"false", "true"}},
	[SELECTOR_FROM] = {.key = "from", .kind = TAKES_ENDPOINTS},
	[SELECTOR_PROGRAM] = {.key = "program", .kind = TAKES_PATHS},
};

#define OPERATION(name, text, main, others, detail, phrase, hint) \
	{text, SELECTOR_##main, others, DETAIL_##detail, phrase, hint},

const struct operation operations[KRSI_OP_COUNT] = {KRSI_OPERATIONS(OPERATION)};

const struct verdict verdicts[KRSI_WOULD_DENY + 1] = {
	[KRSI_ALLOW] = {"allow", NULL, "allowed"},
	[KRSI_DENY] = {"deny", "deny", "denied"},
	[KRSI_AUDIT] = {"audit", "audit", "audited"},
	[KRSI_WOULD_DENY] = {"would-deny", "audit", "would have denied"},
};

/* Errors after which callers give up. */
static const struct {
	const char *name;
	int number;
} errors[] = {
#define ERROR(name) {#name, name}
	ERROR(EPERM), ERROR(EACCES), ERROR(ENOENT), ERROR(EROFS), ERROR(ENOSYS), ERROR(EOPNOTSUPP), ERROR(EINVAL),
	ERROR(EIO), ERROR(ESRCH), ERROR(ENODEV), ERROR(ENXIO), ERROR(ENOSPC), ERROR(EDQUOT), ERROR(EAFNOSUPPORT),
	ERROR(EPROTONOSUPPORT), ERROR(EADDRNOTAVAIL), ERROR(ENETDOWN), ERROR(ENETUNREACH), ERROR(EHOSTDOWN),
	ERROR(EHOSTUNREACH), ERROR(ECONNREFUSED), ERROR(ENOKEY), ERROR(EKEYREJECTED),
};
/* clang-format on */

bool operation_takes(enum krsi_op op, enum selector_id selector)
{
	/* A packet doesn't say what program sent it. */
	if (selector == SELECTOR_PROGRAM)
		return op != KRSI_OP_ACCEPT;
	return selector == operations[op].main_selector || ((operations[op].other_selectors >> selector) & 1);
}

int selector_mask(enum krsi_op op, enum selector_id selector)
{
	return selectors[selector].mask || (op == KRSI_OP_CONNECT && selector == SELECTOR_PEER) ||
	       (op == KRSI_OP_ACCEPT && selector == SELECTOR_PROTOCOL);
}

strings operation_names(void)
{
	strings names = {0};

	FOR_EACH_OP(op, KRSI_ALL_OPS)
		APPEND(names, operations[op].name);
	return names;
}

int find_operation(const char *name)
{
	for (int op = 0; op < KRSI_OP_COUNT; op++)
		if (strcasecmp(name, operations[op].name) == 0)
			return op;
	set_error("unknown operation '%.80s'%s", name, suggestion(name, operation_names()));
	return -1;
}

int find_choice(enum selector_id selector, const char *name)
{
	const char *const *choices = selectors[selector].choices, *bare = name;
	strings names = {0};
	uint64_t number;

	if (selector == SELECTOR_SIGNALS && parse_number(name, MAX_CHOICES, &number) && number)
		return (int)number - 1;
	if ((selector == SELECTOR_SIGNALS && strncasecmp(name, "SIG", 3) == 0) ||
	    (selector == SELECTOR_FAMILY && strncasecmp(name, "AF_", 3) == 0))
		bare += 3;
	for (int bit = 0; bit < MAX_CHOICES; bit++)
		if (choices[bit] && strcasecmp(bare, choices[bit]) == 0)
			return bit;
	for (int bit = 0; bit < MAX_CHOICES; bit++)
		if (choices[bit])
			APPEND(names, choices[bit]);
	set_error("'%.80s' is not a value of '%s'%s", name, selectors[selector].key, suggestion(bare, names));
	return -1;
}

const char *choice_name(enum selector_id selector, unsigned bit)
{
	const char *name = selectors[selector].choices[bit % MAX_CHOICES];

	return name ? name : format("%u", bit + (selector == SELECTOR_SIGNALS));
}

int find_errno(const char *name)
{
	strings names = {0};

	for (size_t i = 0; i < COUNT_OF(errors); i++) {
		if (strcasecmp(name, errors[i].name) == 0)
			return errors[i].number;
		APPEND(names, errors[i].name);
	}
	set_error("errno '%.80s' is unknown, or would make callers retry; choose from: %s", name, join(names, ", "));
	return -1;
}

const char *errno_name(int error)
{
	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (errors[i].number == error)
			return errors[i].name;
	return "EPERM";
}
