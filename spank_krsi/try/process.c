/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Acting on another process: one given by its id, or "child", which is new and ends when we do. */
#include <linux/kcmp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "try/try.h"

/* It stays pending, so that its arrival shows in /proc. */
static void block_test_signal(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}

static pid_t process(const char *name)
{
	int ends[2];
	pid_t child;
	char byte;

	if (strcmp(name, "child") != 0)
		return (pid_t)number(name);
	must(pipe(ends));
	block_test_signal();
	if ((child = must(fork())) == 0) {
		close(ends[1]);
		_exit((int)read(ends[0], &byte, 1));
	}
	return child;
}

static int open_in_proc(pid_t target, const char *name, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", target, name);
	return open(path, flags);
}

/* Says "ok", and is there to be acted on until its input ends. Yama would let only its ancestors trace it. */
ATTEMPT(be_target)
{
	char byte;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	block_test_signal();
	dprintf(STDOUT_FILENO, "ok\n");
	_exit((int)read(STDIN_FILENO, &byte, 1));
}

ATTEMPT(try_signal)
{
	return kill(process(operands[0]), (int)number(operands[1]));
}

ATTEMPT(try_tgkill)
{
	pid_t target = process(operands[0]);

	return tgkill(target, target, SIGUSR2);
}

ATTEMPT(try_sigqueue)
{
	return sigqueue(process(operands[0]), SIGUSR2, (union sigval){0});
}

ATTEMPT(try_pidfd_signal)
{
	return syscall(SYS_pidfd_send_signal, must(syscall(SYS_pidfd_open, process(operands[0]), 0)), SIGUSR2, NULL, 0);
}

/* The kernel sends this one, and reports nothing. */
static long signal_by_file(pid_t target, int signal)
{
	int ends[2];

	must(pipe(ends));
	must(fcntl(ends[0], F_SETOWN, target));
	must(fcntl(ends[0], F_SETSIG, signal));
	must(fcntl(ends[0], F_SETFL, O_ASYNC));
	must(write(ends[1], "x", 1));
	return fcntl(ends[0], F_SETFL, 0);
}

ATTEMPT(try_sigio)
{
	return signal_by_file(process(operands[0]), (int)number(operands[1]));
}

ATTEMPT(try_sigio_arrives)
{
	static char status[1 << 20];
	pid_t target = process(operands[0]);
	const char *pending;

	must(signal_by_file(target, SIGUSR2));
	must(read(must(open_in_proc(target, "status", O_RDONLY)), status, sizeof(status) - 1));
	pending = strstr(status, "ShdPnd:");
	return pending && (strtoull(pending + strlen("ShdPnd:"), NULL, 16) >> (SIGUSR2 - 1) & 1) ? 0 : failure(EPERM);
}

ATTEMPT(try_trace)
{
	pid_t target = process(operands[0]);

	if (ptrace(PTRACE_ATTACH, target, NULL, NULL) < 0)
		return -1;
	waitpid(target, NULL, 0);
	return ptrace(PTRACE_DETACH, target, NULL, NULL);
}

ATTEMPT(try_trace_me)
{
	pid_t child = must(fork());
	int status;

	if (child == 0)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 ? errno : 0);
	must(waitpid(child, &status, 0));
	return WEXITSTATUS(status) ? failure(WEXITSTATUS(status)) : 0;
}

ATTEMPT(try_read_memory)
{
	char byte;

	return unless(EFAULT, process_vm_readv(process(operands[0]), &(struct iovec){&byte, 1}, 1,
					       &(struct iovec){NULL, 1}, 1, 0));
}

ATTEMPT(try_proc)
{
	return open_in_proc(process(operands[0]), operands[1], O_RDONLY);
}

ATTEMPT(try_take_descriptor)
{
	return syscall(SYS_pidfd_getfd, must(syscall(SYS_pidfd_open, process(operands[0]), 0)), STDIN_FILENO, 0);
}

ATTEMPT(try_kcmp)
{
	return syscall(SYS_kcmp, getpid(), process(operands[0]), KCMP_VM, 0, 0);
}

ATTEMPT(try_proc_write)
{
	return open_in_proc(process(operands[0]), operands[1], O_WRONLY);
}

ATTEMPT(try_limit)
{
	return prlimit(process(operands[0]), RLIMIT_CORE, &(struct rlimit){0}, NULL);
}

ATTEMPT(try_nice)
{
	return setpriority(PRIO_PROCESS, (id_t)process(operands[0]), PRIO_MAX - 1);
}

ATTEMPT(try_ionice)
{
	enum { WHO_PROCESS = 1, CLASS_IDLE = 3 << 13 };

	return syscall(SYS_ioprio_set, WHO_PROCESS, process(operands[0]), CLASS_IDLE);
}

ATTEMPT(try_scheduler)
{
	return sched_setscheduler(process(operands[0]), SCHED_BATCH, &(struct sched_param){0});
}

ATTEMPT(try_affinity)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	return sched_setaffinity(process(operands[0]), sizeof(all), &all);
}

ATTEMPT(try_move_pages)
{
	return syscall(SYS_move_pages, process(operands[0]), 0, NULL, NULL, NULL, 0);
}

const struct attempt process_attempts[] = {
	{"target", "", be_target},
	{"signal", "PID NUMBER", try_signal},
	{"tgkill", "PID", try_tgkill},
	{"sigqueue", "PID", try_sigqueue},
	{"pidfd-signal", "PID", try_pidfd_signal},
	{"sigio", "PID NUMBER", try_sigio},
	{"sigio-arrives", "PID", try_sigio_arrives},
	{"trace", "PID", try_trace},
	{"trace-me", "", try_trace_me},
	{"read-memory", "PID", try_read_memory},
	{"proc", "PID NAME", try_proc},
	{"take-descriptor", "PID", try_take_descriptor},
	{"kcmp", "PID", try_kcmp},
	{"proc-write", "PID NAME", try_proc_write},
	{"limit", "PID", try_limit},
	{"nice", "PID", try_nice},
	{"ionice", "PID", try_ionice},
	{"scheduler", "PID", try_scheduler},
	{"affinity", "PID", try_affinity},
	{"move-pages", "PID", try_move_pages},
	{0},
};
