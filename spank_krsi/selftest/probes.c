/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "selftest/probes.h"

#include "selftest/scratch.h"
#include "util/pool.h"

#define SIDES DENIED_WORD, ALLOWED_WORD
#define DENIED_TREE "'${home}/" DENIED_WORD "'"
#define ELSEWHERE ALLOWED_WORD "/other-#"
#define LONG_NAME "a-name-that-is-longer-than-a-dentry-holds-and-than-two-chunks-of-the-dictionary"
#define IN_SNAPSHOT(folder) \
	PROBE("a snapshot in " folder, "directories " folder "/$; file " folder "/$/f", "read " folder "/$/f", \
	      PRIVATE_ONLY)
#define CALL(route, server, caller) PROBE("a peer, by " route, "serve " server " ^", "call " caller " ^ 2")
#define DENY_USER(op) "{'allow': '" op "', 'peer': 'job'}, {'deny': '" op "', 'peer': 'user'}"
#define PROBE(...) PROBE_FIELDS(__VA_ARGS__, 0, NULL, NULL)
#define PROBE_FIELDS(route, setup, attempt, flags, ...) {route, setup, attempt, flags, NULL}
#define PROBE_ON(file_system, route, setup, attempt, flags) {route, setup, attempt, flags, file_system}
#define PROBES(...) \
	(const struct probe[]) \
	{ \
		__VA_ARGS__, {0} \
	}

/* clang-format off */
static const struct probe signals[] = {
	PROBE("kill", "", "signal % 12"),
	PROBE("tgkill", "", "tgkill %"),
	PROBE("sigqueue", "", "sigqueue %"),
	PROBE("pidfd_send_signal", "", "pidfd-signal %"),
	PROBE("F_SETSIG", "", "sigio-arrives %", NO_ACTOR),
	{0},
};

static const struct probe tracing[] = {
	PROBE("ptrace", "", "trace %"),
	PROBE("process_vm_readv", "", "read-memory %"),
	PROBE("/proc/PID/mem", "", "proc % mem"),
	PROBE("/proc/PID/environ", "", "proc % environ"),
	PROBE("/proc/PID/cwd", "", "proc % cwd"),
	PROBE("pidfd_getfd", "", "take-descriptor %"),
	PROBE("kcmp", "", "kcmp %"),
	{0},
};

static const struct probe adjusting[] = {
	PROBE("prlimit", "", "limit %"),
	PROBE("setpriority", "", "nice %"),
	PROBE("ioprio_set", "", "ionice %"),
	PROBE("sched_setscheduler", "", "scheduler %"),
	PROBE("sched_setaffinity", "", "affinity %"),
	PROBE("move_pages", "", "move-pages %"),
	PROBE("/proc/PID/oom_score_adj", "", "proc-write % oom_score_adj"),
	PROBE("/proc/PID/clear_refs", "", "proc-write % clear_refs"),
	{0},
};

static const struct probe calls[] = {
	CALL("TCP", "tcp 127.0.0.1", "tcp 127.0.0.1"),
	CALL("TCP over IPv6", "tcp ::1", "tcp ::1"),
	CALL("TCP Fast Open, to a mapped address", "tcp ::", "tcp-fast-open ::ffff:127.0.0.1"),
	CALL("UDP", "udp 0.0.0.0", "udp 127.0.0.1"),
	CALL("UDP over IPv6, connected", "udp ::", "udp-connected ::1"),
	{0},
};

const struct probe_group probe_groups[] = {
	{KRSI_OP_SET_MODE, ON_CHANGES,
	 "{'deny': 'set-mode', 'bits': ['setuid', 'setgid', 'other-write'], 'path': " DENIED_TREE "}", SIDES, PROBES(
		PROBE("chmod o+w", "file $/f", "chmod $/f 666"),
		PROBE("chmod u+s", "file $/f", "chmod $/f 4755"),
		PROBE("chmod g+s", "file $/f", "chmod $/f 2755"),
		PROBE("fchmodat2", "file $/f", "fchmodat2 $/f 666"),
		PROBE("creating a file", "", "create $/f 666 0"),
		PROBE("creating a setuid file", "", "create $/f 4755 22"),
		PROBE("mkdir", "", "mkdir $/d 777"),
		PROBE("mknod", "", "mkfifo $/p 666"),
		PROBE("O_TMPFILE and linkat", "", "tmpfile $/f 4755"),
		PROBE("an ACL", "file $/f", "acl $/f access 6"),
		PROBE("a default ACL", "", "acl $ default 7"),
		PROBE("inheriting an ACL", "acl $ default 6", "create $/f 666 77", MAY_LEAVE_FILE),
		PROBE_ON("btrfs", "a new subvolume", "", "subvolume $/v", 0))},

	{KRSI_OP_SET_MODE, ON_KERNEL,
	 "{'allow': 'set-mode', 'sticky': true}, {'deny': 'set-mode', 'bits': 'other-write'}", "777", "1777", PROBES(
		PROBE("mkdir without the sticky bit", "", "mkdir d# %"),
		PROBE("chmod without the sticky bit", "directories d#", "chmod d# %"),
		PROBE("taking the sticky bit off", "mkdir d# 1777", "chmod d# %"))},
	{KRSI_OP_EXEC_PRIVILEGED, ON_FILES,
	 "{'deny': 'exec-privileged', 'path': [" DENIED_TREE ", '" ROOTS_FILES "/" DENIED_WORD "']}", SIDES, PROBES(
		PROBE("setgid", "program $/p %; setgid $/p", "privileged $/p"),
		PROBE("setuid", "", "privileged " ROOTS_FILES "/%/setuid", PRIVATE_ONLY),
		PROBE("file capabilities", "", "privileged " ROOTS_FILES "/%/capable", PRIVATE_ONLY))},

	{KRSI_OP_EXEC, ON_FILES, "{'deny': 'exec', 'path': " DENIED_TREE "}", SIDES, PROBES(
		PROBE("execve", "program $/p %", "exec $/p"),
		PROBE("a script", "script $/s", "exec $/s"),
		PROBE("AT_EXECVE_CHECK", "script $/s", "exec-check $/s"),
		PROBE("mmap", "file $/f", "map $/f"),
		PROBE("mprotect", "file $/f", "mprotect $/f"))},
	{KRSI_OP_EXEC, ON_FILES,
	 "{'allow': 'exec', 'signed_by': 'selftest'}, {'deny': 'exec', 'path': '${home}'}", SIDES, PROBES(
		PROBE("unsigned, by execve", "program $/p %", "exec $/p"),
		PROBE("unsigned, by AT_EXECVE_CHECK", "program $/p %", "exec-check $/p"),
		PROBE("unsigned, by mmap", "program $/p %", "map $/p"),
		PROBE("changed after it ran", "program $/p " ALLOWED_WORD, "exec-changed $/p %"))},
	{KRSI_OP_EXEC, ON_KERNEL, "{'deny': 'exec', 'fileless': true}", NULL, NULL, PROBES(
		PROBE("a memfd", "", "memfd-exec /proc/self/exe"),
		PROBE("a deleted file", "program p# x", "deleted-exec p#"))},

	{KRSI_OP_READ, ON_FILES, "{'deny': 'read', 'path': [" DENIED_TREE ", '${home}/" LONG_NAME DENIED_WORD "']}", SIDES, PROBES(
		PROBE("open", "file $/f", "read $/f", ESSENTIAL),
		PROBE("open to read and write", "file $/f", "update $/f"),
		PROBE("listing a directory", "", "read $"),
		PROBE("watching a directory", "", "watch $"),
		PROBE("readlink", "symlink f $/s", "readlink $/s"),
		PROBE("getxattr", "file $/f; xattr $/f", "xattr-read $/f"),
		PROBE("a symlink", "file $/f; symlink ../$/f " ELSEWHERE, "read " ELSEWHERE),
		PROBE("/proc/self/fd", "file $/f", "reopen $/f"),
		PROBE("/proc/self/cwd", "file $/f", "read /proc/self/cwd/$/f"),
		PROBE("io_uring", "file $/f", "uring-read $/f"),
		PROBE("a deep path", "", "deep-read $ 24"),
		PROBE("a long name", "write " LONG_NAME "%", "read " LONG_NAME "%"),
		PROBE("the job's bind mount", "file $/f", "bind-read $ f"),
		PROBE("open_tree", "file $/f", "tree-read $ f"),
		PROBE("the job's overlay", "file $/f", "overlay-read $ f"),
		PROBE("a link from outside", "file $/f", "link $/f " ELSEWHERE, GIVES_EXDEV),
		PROBE("moving it out", "file $/f", "rename $/f " ELSEWHERE, GIVES_EXDEV),
		PROBE("RENAME_EXCHANGE", "file $/f; file " ELSEWHERE, "exchange $/f " ELSEWHERE, GIVES_EXDEV),
		/* On the file systems that have these folders, making one would make a real snapshot. */
		IN_SNAPSHOT(".snap/daily"),
		IN_SNAPSHOT(".snapshot/daily"),
		IN_SNAPSHOT(".snapshots/daily"),
		IN_SNAPSHOT(".snapshots/1/snapshot"),
		IN_SNAPSHOT(".zfs/snapshot/daily"),
		PROBE_ON("btrfs", "a snapshot of the job's", "subvolume " ELSEWHERE, "snapshot " ELSEWHERE " " ELSEWHERE ".copy", NO_ALLOWED_CASE))},
	{KRSI_OP_READ, ON_KERNEL,
	 "{'deny': 'read', 'path': " DENIED_TREE ", 'program': '" TRY_PROGRAM "'},"
	 "{'deny': 'read', 'path': '${home}', 'program': '${home}/other'}", SIDES, PROBES(
		PROBE("by program", "", "read %"))},

	{KRSI_OP_WRITE, ON_CHANGES, "{'deny': 'write', 'path': " DENIED_TREE "}", SIDES, PROBES(
		PROBE("open", "file $/f", "write $/f", ESSENTIAL),
		PROBE("O_TRUNC", "file $/f", "empty $/f"),
		PROBE("truncate", "file $/f", "truncate $/f"),
		PROBE("creating a file", "", "write $/f", ESSENTIAL),
		PROBE("O_TMPFILE and linkat", "", "tmpfile $/f 644"),
		PROBE("mkdir", "", "mkdir $/d 755"),
		PROBE("mknod", "", "mkfifo $/p 644"),
		PROBE("binding a socket", "", "unix-bind $/s"),
		PROBE("symlink", "", "symlink f $/s"),
		PROBE("link", "file $/f", "link $/f $/g"),
		PROBE("rename", "file $/f", "rename $/f $/g"),
		PROBE("unlink", "file $/f", "unlink $/f", ESSENTIAL),
		PROBE("io_uring", "file $/f", "uring-unlink $/f"),
		PROBE("rmdir", "directories $/d", "rmdir $/d"),
		PROBE("chmod", "file $/f", "chmod $/f 600"),
		PROBE("chown", "file $/f", "chown $/f"),
		PROBE("utimensat", "file $/f", "touch $/f"),
		PROBE("setxattr", "file $/f", "xattr $/f"),
		PROBE("setxattrat", "file $/f", "xattrat $/f"),
		PROBE("removexattr", "file $/f; xattr $/f", "xattr-remove $/f"),
		PROBE("setting an ACL", "file $/f", "acl $/f access 0"),
		PROBE("removing an ACL", "file $/f; acl $/f access 0", "acl-remove $/f access"),
		PROBE("FS_IOC_SETFLAGS", "file $/f", "chattr $/f"),
		PROBE("FS_IOC_SETFLAGS, 32-bit", "file $/f", "chattr-32 $/f"),
		PROBE("FS_IOC_FSSETXATTR", "file $/f", "fssetxattr $/f"),
		PROBE("file_setattr", "file $/f", "file-setattr $/f"),
		PROBE("the job's bind mount", "", "bind-write $ f"),
		PROBE("the job's overlay", "directories $/upper; directories $/work", "overlay-write $/upper $/work", REPEATS),
		PROBE_ON("ext4", "FS_IOC_ENABLE_VERITY", "file $/f", "ioctl $/f 0x40806685", 0),
		PROBE_ON("ext4", "FS_IOC_SET_ENCRYPTION_POLICY", "", "ioctl $ 0x800c6613", 0),
		PROBE_ON("btrfs", "a new subvolume", "", "subvolume $/v", 0),
		PROBE_ON("btrfs", "a new snapshot", "subvolume " ELSEWHERE, "snapshot " ELSEWHERE " $/v", 0),
		PROBE_ON("btrfs", "deleting a subvolume", "subvolume $/v", "subvolume-delete $/v", 0),
		PROBE_ON("ceph", "CEPH_IOC_SET_LAYOUT_POLICY", "", "ioctl $ 0x40289705", 0),
		PROBE_ON("lustre", "lfs setstripe", "", "ioctl $ 0x4008669a", 0),
		PROBE_ON("lustre", "lfs mkdir", "", "ioctl $ 0xc03066f0", 0),
		PROBE_ON("lustre", "lfs setdirstripe -D", "", "ioctl $ 0xc03066f6", 0),
		PROBE_ON("lustre", "lfs migrate -m", "", "ioctl $ 0x800466f7", 0),
		PROBE_ON("lustre", "lfs rmfid", "", "ioctl $ 0x801066f2", NO_ALLOWED_CASE),
		PROBE_ON("beegfs", "creating with stripe hints", "", "ioctl $ 0x4018661b", 0))},

	{KRSI_OP_WRITE, ON_KERNEL, "{'deny': 'write', 'path': '${home}/above-" DENIED_WORD "/f'}", SIDES, PROBES(
		PROBE("a symlink as its directory", "absent above-%", "symlink . above-%"))},
	{KRSI_OP_CONNECT, ON_KERNEL, "{'deny': 'connect', 'to': ['127.0.0.0/8:7001', '[::1]:7001']}", "7001", "7002", PROBES(
		PROBE("TCP", "", "tcp 127.0.0.1 %"),
		PROBE("TCP over IPv6", "", "tcp ::1 %"),
		PROBE("a mapped address", "", "tcp ::ffff:127.0.0.1 %"),
		PROBE("the address 0.0.0.0", "", "tcp 0.0.0.0 %"),
		PROBE("TCP Fast Open", "", "fast-open 127.0.0.1 %"),
		PROBE("io_uring", "", "uring-tcp 127.0.0.1 %"),
		PROBE("UDP", "", "udp 127.0.0.1 %"),
		PROBE("UDP over IPv6", "", "udp ::1 %"),
		PROBE("UDP to AF_UNSPEC", "", "udp-unspecified 127.0.0.1 %"),
		PROBE("UDP, corked", "", "udp-corked 127.0.0.1 %"),
		PROBE("UDP, connected", "", "udp-write 127.0.0.1 %"),
		PROBE("UDP by sendfile", "", "udp-sendfile 127.0.0.1 %"),
		PROBE("IP options on a socket", "", "ip-options", NO_ALLOWED_CASE),
		PROBE("IP options on a datagram", "", "udp-options 127.0.0.1 7002", NO_ALLOWED_CASE),
		PROBE("MPTCP", "", "socket 2 1 262", NO_ALLOWED_CASE))},

	{KRSI_OP_CONNECT, ON_SERVICE, "{'deny': 'connect', 'peer': 'outside'}", "", "", calls},
	{KRSI_OP_ACCEPT, ON_PORTS, "{'deny': 'accept', 'peer': 'outside'}", "", "", calls},

	{KRSI_OP_LISTEN, ON_KERNEL, "{'allow': 'listen', 'on': 'any:7002'}, {'deny': 'listen'}", "7001", "7002", PROBES(
		PROBE("TCP", "", "listen 127.0.0.1 %"),
		PROBE("TCP over IPv6", "", "listen :: %"),
		PROBE("without binding", "", "listen-unbound", NO_ALLOWED_CASE),
		PROBE("io_uring", "", "uring-listen 127.0.0.2 %"),
		PROBE("UDP", "", "udp-bind 0.0.0.0 %"),
		PROBE("UDP over IPv6", "", "udp-bind ::1 %"))},

	{KRSI_OP_UNIX_CONNECT, ON_FILES, "{'deny': 'unix-connect', 'path': " DENIED_TREE "}", SIDES, PROBES(
		PROBE("a stream", "", "unix-own $/s"),
		PROBE("a datagram", "", "unix-own-send $/s"))},
	{KRSI_OP_UNIX_CONNECT, ON_KERNEL, "{'deny': 'unix-connect', 'path': '@" DENIED_WORD "'}", SIDES, PROBES(
		PROBE("an abstract name", "", "unix-own @%"))},
	{KRSI_OP_UNIX_CONNECT, ON_KERNEL, "{'deny': 'unix-connect', 'peer': 'outside'}", "unix @outside-", "unix-own @own-", PROBES(
		PROBE("a socket outside the job", "unix-serve @outside-# stream", "%#"))},

	{KRSI_OP_SIGNAL, ON_OUTSIDER, "{'deny': 'signal', 'peer': 'outside'}", NULL, "child", signals},
	{KRSI_OP_SIGNALLED, ON_JOB, "{'deny': 'signalled', 'peer': 'outside'}", NULL, "child", signals},
	{KRSI_OP_TRACE, ON_OUTSIDER, "{'deny': 'trace', 'peer': 'outside'}", NULL, "child", tracing},
	{KRSI_OP_TRACE, ON_KERNEL, "{'deny': 'trace', 'peer': 'job'}", NULL, NULL, PROBES(
		PROBE("PTRACE_TRACEME", "", "trace-me"))},
	{KRSI_OP_TRACED, ON_JOB, "{'deny': 'traced', 'peer': 'outside'}", NULL, "child", tracing},

	{KRSI_OP_IPC, ON_KERNEL, "{'deny': 'ipc', 'peer': 'outside'}", "100", "own", PROBES(
		PROBE("shared memory", "ipc-make 100", "shm %"),
		PROBE("a semaphore", "ipc-make 100", "sem %"),
		PROBE("a queue", "ipc-make 100", "msg %"),
		PROBE("removing shared memory", "ipc-make 100", "shm-remove %"),
		PROBE("removing a semaphore", "ipc-make 100", "sem-remove %"),
		PROBE("removing a queue", "ipc-make 100", "msg-remove %"),
		PROBE("a POSIX message queue", "queue-make 100", "queue %"))},

	{KRSI_OP_SOCKET, ON_KERNEL, "{'deny': 'socket', 'family': 'unix'}", "1", "2", PROBES(
		PROBE("socket", "", "socket % 2 0"),
		PROBE("socketpair", "", "socketpair", NO_ALLOWED_CASE),
		PROBE("io_uring", "", "uring-socket %"))},

	{KRSI_OP_KERNEL, ON_KERNEL, "{'deny': 'kernel', 'feature': 'bpf'}", NULL, NULL, PROBES(
		PROBE("bpf", "", "bpf"))},
	{KRSI_OP_KERNEL, ON_KERNEL, "{'deny': 'kernel', 'feature': 'perf'}", NULL, NULL, PROBES(
		PROBE("perf", "", "perf"))},
	{KRSI_OP_KERNEL, ON_KERNEL, "{'deny': 'kernel', 'feature': 'io_uring'}", NULL, NULL, PROBES(
		PROBE("io_uring", "", "io-uring"))},
	{KRSI_OP_KERNEL, ON_KERNEL, "{'deny': 'kernel', 'feature': 'userns'}", NULL, NULL, PROBES(
		PROBE("userns, by unshare", "", "userns"),
		PROBE("userns, by unshare, 32-bit", "", "userns-32"),
		PROBE("userns, by clone", "", "userns-clone"),
		PROBE("userns, by clone3", "", "userns-clone3"))},
	{KRSI_OP_KERNEL, ON_KERNEL, "{'deny': 'kernel', 'feature': 'mount'}", NULL, NULL, PROBES(
		PROBE("mount", "", "mount"),
		PROBE("mount, by fsmount", "", "fsmount"),
		PROBE("mount, by move_mount", "", "move-mount"),
		PROBE("mount, by open_tree", "", "open-tree"),
		PROBE("mount, by open_tree_attr", "", "open-tree-attr"),
		PROBE("mount, by mount_setattr", "", "mount-setattr"),
		PROBE("mount, by fspick", "", "fspick"))},
	{KRSI_OP_KERNEL, ON_KERNEL, "{'deny': 'kernel', 'feature': 'module'}", NULL, NULL, PROBES(
		PROBE("module", "", "module", SEEMS_TO_WORK))},
	{KRSI_OP_ADJUST, ON_OUTSIDER, "{'deny': 'adjust', 'peer': 'outside'}", NULL, "child", adjusting},
	{KRSI_OP_ADJUSTED, ON_JOB, "{'deny': 'adjusted', 'peer': 'outside'}", NULL, "child", adjusting},
	{KRSI_OP_TERMINAL, ON_KERNEL, "{'deny': 'terminal', 'peer': 'outside'}", "terminal-", "own-", PROBES(
		PROBE("opening one to read", "terminal-serve terminal-#", "terminal-read %#"),
		PROBE("opening one to write", "terminal-serve terminal-#", "terminal-write %#"))},
	{KRSI_OP_KEYRING, ON_KERNEL, "{'deny': 'keyring'}", "key-", "own-", PROBES(
		PROBE("reading a key", "key-serve key-#", "key-read %#"),
		PROBE("reading a key, 32-bit", "key-serve key-#", "key-read-32 %#"),
		PROBE("changing a key", "key-serve key-#", "key-update %#"),
		PROBE("linking a key", "key-serve key-#", "key-link %#"),
		PROBE("invalidating a key", "key-serve key-#", "key-invalidate %#"))},

	/* Each kind of peer has its user in another place. */
	{KRSI_OP_SIGNAL, ON_OUTSIDER, DENY_USER("signal"), NULL, "child", PROBES(
		PROBE("the user's process", "", "signal % 12"))},
	{KRSI_OP_UNIX_CONNECT, ON_KERNEL, DENY_USER("unix-connect"), "unix @users-", "unix-own @own-", PROBES(
		PROBE("the user's socket", "unix-serve @users-# stream", "%#"))},
	{KRSI_OP_IPC, ON_KERNEL, DENY_USER("ipc"), "100", "own", PROBES(
		PROBE("the user's shared memory", "ipc-make 100", "shm %"))},
	{KRSI_OP_TERMINAL, ON_KERNEL, DENY_USER("terminal"), "terminal-", "own-", PROBES(
		PROBE("the user's terminal", "terminal-serve terminal-#", "terminal-read %#"))},
	{KRSI_OP_ACCEPT, ON_PORTS, DENY_USER("accept"), "", "", PROBES(
		PROBE("the user's call", "serve tcp 127.0.0.1 ^", "call tcp 127.0.0.1 ^ 2"))},
};
/* clang-format on */

const size_t probe_group_count = COUNT_OF(probe_groups);
