#include "policy/operations.h"

#include <errno.h>
#include <signal.h>
#include <strings.h>

#define WITH(name) (1U << SELECTOR_##name)
#define SIGNAL(name) [SIG##name - 1] = #name

/* clang-format off */
const struct selector selectors[SELECTOR_COUNT] = {
	[SELECTOR_BITS] = {"bits", TAKES_CHOICES, 0, "bit", {"setuid", "setgid", "other-write", "other-read"}},
	[SELECTOR_PATH] = {.key = "path", .kind = TAKES_PATHS},
	[SELECTOR_SIGNED_BY] = {.key = "signed_by", .kind = TAKES_MANIFESTS, .lane = 1},
	[SELECTOR_FILELESS] = {"fileless", TAKES_BOOLEAN, 0, "fileless", {"false", "true"}},
	[SELECTOR_TO] = {.key = "to", .kind = TAKES_ENDPOINTS},
	[SELECTOR_ON] = {.key = "on", .kind = TAKES_ENDPOINTS},
	[SELECTOR_PROTOCOL] = {"protocol", TAKES_CHOICES, 0, "protocol", {"tcp", "udp", "icmp", "other"}},
	[SELECTOR_PEER] = {"peer", TAKES_CHOICES, 0, "peer", {"job", "outside"}},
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
	[SELECTOR_FEATURE] = {"feature", TAKES_CHOICES, 0, "feature",
		{"bpf", "perf", "io_uring", "userns", "mount", "module"}},
	[SELECTOR_PROGRAM] = {.key = "program", .kind = TAKES_PATHS},
};

const struct operation operations[KRSI_OP_COUNT] = {
	[KRSI_OP_SET_MODE] = {"set-mode", SELECTOR_BITS, WITH(PATH), DETAIL_MODES,
		"set {bit}[ on {path}]", "Use a stricter mode, or share through a group."},
	[KRSI_OP_EXEC_PRIVILEGED] = {"exec-privileged", SELECTOR_PATH, 0, DETAIL_INODE,
		"run privileged {path}", "Do this outside the job, or ask your administrators to allow the program."},
	[KRSI_OP_EXEC] = {"exec", SELECTOR_PATH, WITH(SIGNED_BY) | WITH(FILELESS), DETAIL_NONE,
		"run {path}", "Only approved code runs here. Ask your administrators to sign or allow this file."},
	[KRSI_OP_READ] = {"read", SELECTOR_PATH, 0, DETAIL_NONE,
		"read {path}", "Copy the file to a place that the profile lists (krsi show) before you submit."},
	[KRSI_OP_WRITE] = {"write", SELECTOR_PATH, 0, DETAIL_NONE,
		"write {path}", "Write to a place that the profile lists (krsi show), such as your project or /tmp."},
	[KRSI_OP_CONNECT] = {"connect", SELECTOR_TO, WITH(PROTOCOL), DETAIL_NETWORK,
		"connect[ to {endpoint}][ over {protocol}][ by {route}]",
		"Fetch what you need before you submit, or ask your administrators to allow this address."},
	[KRSI_OP_LISTEN] = {"listen", SELECTOR_ON, WITH(PROTOCOL), DETAIL_NETWORK,
		"listen on {endpoint}[ over {protocol}]", "Listen on an address and port that the profile lists (krsi show)."},
	[KRSI_OP_UNIX_CONNECT] = {"unix-connect", SELECTOR_PATH, WITH(PEER), DETAIL_NONE,
		"reach socket {path}", "Start the service inside the job."},
	[KRSI_OP_SIGNAL] = {"signal", SELECTOR_PEER, WITH(SIGNALS), DETAIL_PROCESS,
		"send signal {signal} to process {target_pid}", "Use scancel to signal another job."},
	[KRSI_OP_TRACE] = {"trace", SELECTOR_PEER, 0, DETAIL_PROCESS,
		"inspect process {target_pid}", "Run the debugger inside the job, with srun --jobid --overlap."},
	[KRSI_OP_IPC] = {"ipc", SELECTOR_PEER, 0, DETAIL_IPC,
		"use System V object {ipc_id}", "Create the object inside the job, under a key of its own."},
	[KRSI_OP_SIGNALLED] = {"signalled", SELECTOR_PEER, WITH(SIGNALS), DETAIL_PROCESS,
		"send signal {signal} to the job's process {target_pid}", "Use scancel to signal this job."},
	[KRSI_OP_TRACED] = {"traced", SELECTOR_PEER, 0, DETAIL_PROCESS,
		"inspect the job's process {target_pid}", "Run the debugger inside the job, with srun --jobid --overlap."},
	[KRSI_OP_SOCKET] = {"socket", SELECTOR_FAMILY, 0, DETAIL_NONE,
		"create a socket of family {family}", "Ask your administrators if your program needs this socket family."},
	[KRSI_OP_KERNEL] = {"kernel", SELECTOR_FEATURE, 0, DETAIL_NONE,
		"use kernel feature {feature}[ for {module}]", "Ask your administrators if your program needs this feature."},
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

bool operation_takes(unsigned op, enum selector_id selector)
{
	return selector == SELECTOR_PROGRAM || selector == operations[op].main_selector ||
	       ((operations[op].other_selectors >> selector) & 1);
}

strings operation_names(void)
{
	strings names = {0};

	FOR_EACH_OP(op, ~0U)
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
