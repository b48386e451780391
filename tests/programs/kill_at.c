/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kill-at [--pins] N COMMAND...: kills the command as it enters its Nth call that changes anything, or that makes
 * or removes a pin. Fails if it ends first.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/bpf.h>
#include <linux/ptrace.h>

static int changes_something(const struct ptrace_syscall_info *call)
{
	switch (call->entry.nr) {
	case SYS_bpf:
		return call->entry.args[0] == BPF_OBJ_PIN || call->entry.args[0] == BPF_MAP_UPDATE_ELEM ||
		       call->entry.args[0] == BPF_MAP_DELETE_ELEM || call->entry.args[0] == BPF_MAP_CREATE;
#ifdef SYS_rename
	case SYS_rename:
	case SYS_unlink:
	case SYS_mkdir:
	case SYS_rmdir:
#endif
	case SYS_renameat:
	case SYS_unlinkat:
	case SYS_mkdirat:
	case SYS_write:
	case SYS_setresuid:
		return 1;
	default:
		return 0;
	}
}

static int changes_a_pin(const struct ptrace_syscall_info *call, pid_t child)
{
	long nr = (long)call->entry.nr, start;

#ifdef SYS_unlink
	if (nr == SYS_unlink) {
		start = ptrace(PTRACE_PEEKDATA, child, call->entry.args[0], NULL);
		return memcmp(&start, "/sys/fs/", sizeof(start)) == 0;
	}
#endif
	if (nr == SYS_unlinkat) {
		start = ptrace(PTRACE_PEEKDATA, child, call->entry.args[1], NULL);
		/* The only directory that an unloader empties is its build's. */
		return (int)call->entry.args[0] != AT_FDCWD || memcmp(&start, "/sys/fs/", sizeof(start)) == 0;
	}
	return nr == SYS_bpf && call->entry.args[0] == BPF_OBJ_PIN;
}

int main(int count, char **words)
{
	int pins = count > 1 && strcmp(words[1], "--pins") == 0;
	long left = count > 2 + pins ? strtol(words[1 + pins], NULL, 10) : 0;
	pid_t child = left > 0 ? fork() : -1;
	int status;

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(words[2 + pins], words + 2 + pins);
		_exit(127);
	}
	while (child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		struct ptrace_syscall_info call = {0};

		ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESYSGOOD);
		ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call);
		if (call.op == PTRACE_SYSCALL_INFO_ENTRY &&
		    (pins ? changes_a_pin(&call, child) : changes_something(&call)) && !--left)
			return kill(child, SIGKILL) < 0 || waitpid(child, NULL, 0) < 0;
		ptrace(PTRACE_SYSCALL, child, NULL, NULL);
	}
	return 1;
}
