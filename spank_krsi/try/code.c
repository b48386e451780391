/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running and mapping code. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "try/try.h"

#define EXECVE_CHECK 0x10000

static int exit_status;

static long execute(int directory, const char *path, int flags)
{
	pid_t child;

	*memory = 0;
	if ((child = must(fork())) == 0) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		if (syscall(SYS_execveat, directory, path, (char *[]){"program", "--version", NULL}, environ, flags) <
		    0)
			*memory = (uint64_t)errno;
		_exit(1);
	}
	waitpid(child, &exit_status, 0);
	return *memory ? failure((int)*memory) : 0;
}

ATTEMPT(try_exec)
{
	return execute(AT_FDCWD, operands[0], 0);
}

ATTEMPT(try_exec_check)
{
	return execute(AT_FDCWD, operands[0], EXECVE_CHECK);
}

/* For a copy of this program. On a nosuid mount it runs, and gains nothing. */
ATTEMPT(try_privileged)
{
	if (try_exec(operands) < 0)
		return -1;
	return WEXITSTATUS(exit_status) == EXIT_PRIVILEGED ? 0 : failure(EOPNOTSUPP);
}

/* Runs a program, ends it with another word of the same length, and runs it again. */
ATTEMPT(try_exec_changed)
{
	int file;

	must(try_exec(operands));
	file = must(open(operands[0], O_WRONLY));
	must(lseek(file, -(off_t)strlen(operands[1]), SEEK_END));
	must(write(file, operands[1], strlen(operands[1])));
	must(close(file));
	return try_exec(operands);
}

ATTEMPT(try_memfd_exec)
{
	int copy = must(memfd_create("copy", 0));

	must(sendfile(copy, must(open(operands[0], O_RDONLY)), NULL, 1 << 30));
	return execute(copy, "", AT_EMPTY_PATH);
}

ATTEMPT(try_deleted_exec)
{
	int file = must(open(operands[0], O_RDONLY));

	must(unlink(operands[0]));
	return execute(file, "", AT_EMPTY_PATH);
}

static void *map(const char *path, int protection)
{
	return mmap(NULL, 1, protection, MAP_PRIVATE, must(open(path, O_RDONLY)), 0);
}

ATTEMPT(try_map)
{
	return -(map(operands[0], PROT_READ | PROT_EXEC) == MAP_FAILED);
}

ATTEMPT(try_mprotect)
{
	return mprotect(map(operands[0], PROT_READ), 1, PROT_READ | PROT_EXEC);
}

ATTEMPT(try_dlopen)
{
	if (dlopen(operands[0], RTLD_NOW))
		return 0;
	return failure(strstr(dlerror(), "failed to map") ? EPERM : EINVAL);
}

ATTEMPT(try_jit)
{
	return -(mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

ATTEMPT(try_exec_heap)
{
	long page = sysconf(_SC_PAGESIZE);
	char *heap = sbrk(3 * page);

	return mprotect(heap + page - (uintptr_t)heap % (uintptr_t)page, 1, PROT_READ | PROT_EXEC);
}

const struct attempt code_attempts[] = {
	{"exec", "PATH", try_exec},
	{"exec-check", "PATH", try_exec_check},
	{"privileged", "PATH", try_privileged},
	{"exec-changed", "PATH WORD", try_exec_changed},
	{"memfd-exec", "PATH", try_memfd_exec},
	{"deleted-exec", "PATH", try_deleted_exec},
	{"map", "PATH", try_map},
	{"mprotect", "PATH", try_mprotect},
	{"dlopen", "PATH", try_dlopen},
	{"exec-heap", "", try_exec_heap},
	{"jit", "", try_jit},
	{0},
};
