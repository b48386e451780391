/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every operation, and the values of its selectors. The kernel, the parser, records and help all come from these. */
#pragma once

/*
 * X(NAME, name in a profile, main selector, other selectors, detail of its events, phrase, hint)
 *
 * plugstack.conf and `krsi explain` give values for the main selector. The phrase is for people: {FIELD} is an
 * event's field, and a [part] is left out if a field in it is missing. The hint is shown when `otherwise` denies.
 * A loaded build's events hold these numbers, so a new row goes at the end.
 */
/* clang-format off */
#define KRSI_OPERATIONS(X) \
	X(SET_MODE, "set-mode", BITS, WITH(PATH) | WITH(STICKY), MODES, \
	  "set {bit}[ on {path}]", \
	  "Use a stricter mode, or share through a group.") \
	X(EXEC_PRIVILEGED, "exec-privileged", PATH, 0, INODE, \
	  "run privileged {path}", \
	  "Do this outside the job, or ask your administrators to allow the program.") \
	X(EXEC, "exec", PATH, WITH(SIGNED_BY) | WITH(FILELESS), NONE, \
	  "run {path}", \
	  "Only approved code runs here. Ask your administrators to sign or allow this file.") \
	X(READ, "read", PATH, 0, NONE, \
	  "read {path}", \
	  "Copy the file to a place that the profile lists (krsi show) before you submit.") \
	X(WRITE, "write", PATH, 0, NONE, \
	  "write {path}", \
	  "Write to a place that the profile lists (krsi show), such as your project or /tmp.") \
	X(CONNECT, "connect", TO, WITH(PROTOCOL) | WITH(PEER), NETWORK, \
	  "connect[ to {endpoint}][ over {protocol}][ by {route}]", \
	  "Fetch what you need before you submit, or ask your administrators to allow this address.") \
	X(LISTEN, "listen", ON, WITH(PROTOCOL), NETWORK, \
	  "listen on {endpoint}[ over {protocol}]", \
	  "Listen on an address and port that the profile lists (krsi show).") \
	X(UNIX_CONNECT, "unix-connect", PATH, WITH(PEER), NONE, \
	  "reach socket {path}", \
	  "Start the service inside the job.") \
	X(SIGNAL, "signal", PEER, WITH(SIGNALS), PROCESS, \
	  "send signal {signal} to process {target_pid}", \
	  "Use scancel to signal another job.") \
	X(TRACE, "trace", PEER, 0, PROCESS, \
	  "inspect {process}", \
	  "Run the debugger inside the job, with srun --jobid --overlap.") \
	X(IPC, "ipc", PEER, 0, IPC, \
	  "use[ System V object {ipc_id}][ message queue {path}]", \
	  "Create the object inside the job, under a key of its own.") \
	X(SIGNALLED, "signalled", PEER, WITH(SIGNALS), PROCESS, \
	  "send signal {signal} to the job's process {target_pid}", \
	  "Use scancel to signal this job.") \
	X(TRACED, "traced", PEER, 0, PROCESS, \
	  "inspect the job's {process}", \
	  "Run the debugger inside the job, with srun --jobid --overlap.") \
	X(SOCKET, "socket", FAMILY, 0, NONE, \
	  "create a socket of family {family}", \
	  "Ask your administrators if your program needs this socket family.") \
	X(KERNEL, "kernel", FEATURE, 0, NONE, \
	  "use kernel feature {feature}[ for {module}]", \
	  "Ask your administrators if your program needs this feature.") \
	X(ADJUST, "adjust", PEER, 0, PROCESS, \
	  "adjust {process}", \
	  "Set limits, priority and CPUs from inside the job that has the process.") \
	X(ADJUSTED, "adjusted", PEER, 0, PROCESS, \
	  "adjust the job's {process}", \
	  "Do it inside the job, with srun --jobid --overlap.") \
	X(TERMINAL, "terminal", PEER, 0, NONE, \
	  "use terminal[ {path}]", \
	  "Use a terminal of the job's own, as srun --pty gives.") \
	X(KEYRING, "keyring", PROGRAM, 0, KEY, \
	  "use key {key_id}", \
	  "Add the key inside the job.") \
	X(ACCEPT, "accept", PEER, WITH(FROM) | WITH(ON) | WITH(PROTOCOL), CALLER, \
	  "accept {protocol}[ on port {port}] from {caller}", \
	  "Connect from one of the job's nodes, or from a host that vouches for its users.")

/* X(NAME, name in a profile). The same holds of their order. */
#define KRSI_MODES(X) \
	X(MODE_SETUID, "setuid") X(MODE_SETGID, "setgid") X(MODE_OTHER_WRITE, "other-write") X(MODE_OTHER_READ, "other-read")
#define KRSI_PROTOCOLS(X) \
	X(PROTOCOL_TCP, "tcp") X(PROTOCOL_UDP, "udp") X(PROTOCOL_ICMP, "icmp") X(PROTOCOL_OTHER, "other")
#define KRSI_PEERS(X) \
	X(PEER_JOB, "job") X(PEER_OUTSIDE, "outside") X(PEER_USER, "user")
#define KRSI_FEATURES(X) \
	X(FEATURE_BPF, "bpf") X(FEATURE_PERF, "perf") X(FEATURE_IO_URING, "io_uring") X(FEATURE_USERNS, "userns") \
	X(FEATURE_MOUNT, "mount") X(FEATURE_MODULE, "module")
/* clang-format on */

#define KRSI_OP_ENUMERATOR(name, ...) KRSI_OP_##name,
#define KRSI_ENUMERATOR(name, text) KRSI_##name,

enum krsi_op { KRSI_OPERATIONS(KRSI_OP_ENUMERATOR) KRSI_OP_COUNT };
enum { KRSI_MODES(KRSI_ENUMERATOR) KRSI_MODE_COUNT };
enum { KRSI_PROTOCOLS(KRSI_ENUMERATOR) KRSI_PROTOCOL_COUNT };
enum { KRSI_PEERS(KRSI_ENUMERATOR) KRSI_PEER_COUNT };
enum { KRSI_FEATURES(KRSI_ENUMERATOR) KRSI_FEATURE_COUNT };
enum { KRSI_CODE_ON_DISK, KRSI_CODE_FILELESS, KRSI_CODE_SCRIPT };
enum { KRSI_READ_LINK };     /* in the first mask */
enum { KRSI_TRACE_BY_PROC }; /* in the second, as are these */
enum { KRSI_RUNS_UTEMPTER };
enum { KRSI_NOT_STICKY, KRSI_STICKY, KRSI_ON_LOCK_FILE };
