#include <linux/bpf.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "try.h"

/* "child" is a new process of our own, which ends when we do. */
static pid_t process(const char *name)
{
	int ends[2];
	pid_t child;
	char byte;

	if (strcmp(name, "child") != 0)
		return (pid_t)number(name);
	must(pipe(ends));
	if ((child = (pid_t)must(fork())) == 0) {
		close(ends[1]);
		_exit((int)read(ends[0], &byte, 1));
	}
	return child;
}

ATTEMPT(try_signal)
{
	return kill(process(operands[0]), (int)number(operands[1]));
}

/* The kernel sends this one later, and reports nothing. */
ATTEMPT(try_sigio)
{
	int ends[2];

	must(pipe(ends));
	must(fcntl(ends[0], F_SETOWN, process(operands[0])));
	must(fcntl(ends[0], F_SETSIG, number(operands[1])));
	must(fcntl(ends[0], F_SETFL, O_ASYNC));
	return write(ends[1], "x", 1);
}

ATTEMPT(try_trace)
{
	pid_t target = process(operands[0]);

	if (ptrace(PTRACE_ATTACH, target, NULL, NULL) < 0)
		return -1;
	waitpid(target, NULL, 0);
	return ptrace(PTRACE_DETACH, target, NULL, NULL);
}

/* The permission check comes before the bad address is noticed. */
ATTEMPT(try_read_memory)
{
	char byte;

	return process_vm_readv(process(operands[0]), &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0) <
				       0 &&
			       errno != EFAULT
		       ? -1
		       : 0;
}

ATTEMPT(try_ipc_make)
{
	key_t key = (key_t)number(operands[0]);

	return shmget(key, 1, IPC_CREAT | 0600) < 0 || semget(key, 1, IPC_CREAT | 0600) < 0
		       ? -1
		       : msgget(key, IPC_CREAT | 0600);
}

ATTEMPT(try_shm)
{
	int id = shmget((key_t)number(operands[0]), 0, 0);

	return id < 0 || (long)shmat(id, NULL, 0) == -1 ? -1 : 0;
}

ATTEMPT(try_sem)
{
	int id = semget((key_t)number(operands[0]), 0, 0);

	return id < 0 ? -1 : semop(id, &(struct sembuf){0, 1, IPC_NOWAIT}, 1);
}

ATTEMPT(try_msg)
{
	int id = msgget((key_t)number(operands[0]), 0);

	return id < 0 ? -1 : msgsnd(id, (long[]){1, 0}, 1, IPC_NOWAIT);
}

ATTEMPT(try_shm_remove)
{
	return shmctl((int)number(operands[0]), IPC_RMID, NULL);
}

/* Looking up a missing descriptor needs no privilege, so EBADF means that the call got through. */
ATTEMPT(try_bpf)
{
	union bpf_attr request = {.map_fd = 999};

	return syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &request, sizeof(request)) < 0 && errno != EBADF ? -1 : 0;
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
	return unshare(CLONE_NEWUSER);
}

ATTEMPT(try_mount)
{
	must(unshare(CLONE_NEWUSER | CLONE_NEWNS));
	return mount("none", "/mnt", "tmpfs", 0, NULL);
}

/* For a setuid copy of this program: becomes root for good, and runs a command. */
ATTEMPT(try_as_root)
{
	return setresuid(0, 0, 0) < 0 ? -1 : execl("/bin/sh", "sh", "-c", operands[0], NULL);
}

const struct attempt process_attempts[] = {
	{"signal", "PID NUMBER", try_signal},
	{"sigio", "PID NUMBER", try_sigio},
	{"trace", "PID", try_trace},
	{"read-memory", "PID", try_read_memory},
	{"ipc-make", "KEY", try_ipc_make},
	{"shm", "KEY", try_shm},
	{"sem", "KEY", try_sem},
	{"msg", "KEY", try_msg},
	{"shm-remove", "ID", try_shm_remove},
	{"bpf", "", try_bpf},
	{"perf", "", try_perf},
	{"io-uring", "", try_io_uring},
	{"userns", "", try_userns},
	{"mount", "", try_mount},
	{"as-root", "COMMAND", try_as_root},
	{0},
};
