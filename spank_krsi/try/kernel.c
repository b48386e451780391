/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's features, but for mounting. */
#include <linux/bpf.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "try/try.h"

#define UNSHARE_32 310
#define UNUSED_NETLINK_PROTOCOL 31

/* Looking up a missing descriptor needs no privilege. */
ATTEMPT(try_bpf)
{
	union bpf_attr request = {.map_fd = 999};

	return unless(EBADF, syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &request, sizeof(request)));
}

ATTEMPT(try_perf)
{
	struct perf_event_attr counter = {.type = PERF_TYPE_SOFTWARE, .size = sizeof(counter), .exclude_kernel = 1};

	return syscall(SYS_perf_event_open, &counter, 0, -1, -1, 0);
}

ATTEMPT(try_io_uring)
{
	return syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
}

ATTEMPT(try_userns)
{
	return syscall(SYS_unshare, CLONE_NEWUSER);
}

ATTEMPT(try_userns_32)
{
	return syscall_32(UNSHARE_32, CLONE_NEWUSER, 0, 0);
}

static long reaped(long child)
{
	if (child == 0)
		_exit(0);
	return child < 0 ? -1 : waitpid((pid_t)child, NULL, 0);
}

ATTEMPT(try_userns_clone)
{
	return reaped(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
}

ATTEMPT(try_userns_clone3)
{
	struct clone_args request = {.flags = CLONE_NEWUSER, .exit_signal = SIGCHLD};

	return reaped(syscall(SYS_clone3, &request, sizeof(request)));
}

/* The kernel asks for a module that doesn't exist, and tells us nothing of how that went. */
ATTEMPT(try_module)
{
	return unless(EPROTONOSUPPORT, socket(AF_NETLINK, SOCK_RAW, UNUSED_NETLINK_PROTOCOL));
}

const struct attempt kernel_attempts[] = {
	{"bpf", "", try_bpf},
	{"perf", "", try_perf},
	{"io-uring", "", try_io_uring},
	{"userns", "", try_userns},
	{"userns-32", "", try_userns_32},
	{"userns-clone", "", try_userns_clone},
	{"userns-clone3", "", try_userns_clone3},
	{"module", "", try_module},
	{0},
};
