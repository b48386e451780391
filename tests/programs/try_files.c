#include <dlfcn.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "try.h"

static long closed(long descriptor)
{
	return descriptor < 0 ? descriptor : close((int)descriptor);
}

ATTEMPT(try_read)
{
	return closed(open(operands[0], O_RDONLY));
}

ATTEMPT(try_write)
{
	return closed(open(operands[0], O_WRONLY | O_CREAT | O_APPEND, 0644));
}

ATTEMPT(try_empty)
{
	return closed(open(operands[0], O_RDONLY | O_TRUNC));
}

ATTEMPT(try_truncate)
{
	return truncate(operands[0], 0);
}

ATTEMPT(try_create)
{
	umask((mode_t)octal(operands[2]));
	return closed(open(operands[0], O_WRONLY | O_CREAT | O_EXCL, octal(operands[1])));
}

ATTEMPT(try_mkdir)
{
	umask(0);
	return mkdir(operands[0], (mode_t)octal(operands[1]));
}

ATTEMPT(try_mkfifo)
{
	umask(0);
	return mkfifo(operands[0], (mode_t)octal(operands[1]));
}

ATTEMPT(try_chmod)
{
	return chmod(operands[0], (mode_t)octal(operands[1]));
}

ATTEMPT(try_tmpfile)
{
	char path[64];

	umask(0);
	snprintf(path, sizeof(path), "/proc/self/fd/%ld", must(open(".", O_TMPFILE | O_WRONLY, octal(operands[1]))));
	return linkat(AT_FDCWD, path, AT_FDCWD, operands[0], AT_SYMLINK_FOLLOW);
}

ATTEMPT(try_unlink)
{
	return unlink(operands[0]);
}

ATTEMPT(try_rmdir)
{
	return rmdir(operands[0]);
}

ATTEMPT(try_rename)
{
	return rename(operands[0], operands[1]);
}

ATTEMPT(try_exchange)
{
	return renameat2(AT_FDCWD, operands[0], AT_FDCWD, operands[1], RENAME_EXCHANGE);
}

ATTEMPT(try_link)
{
	return link(operands[0], operands[1]);
}

ATTEMPT(try_symlink)
{
	return symlink(operands[0], operands[1]);
}

ATTEMPT(try_touch)
{
	return utimensat(AT_FDCWD, operands[0], NULL, 0);
}

ATTEMPT(try_xattr)
{
	return setxattr(operands[0], "user.try", "1", 1, 0);
}

ATTEMPT(try_reopen)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%ld", must(open(operands[0], O_PATH)));
	return open(path, O_RDONLY);
}

/* Reads a file beneath more levels than any one path could spell. */
ATTEMPT(try_deep_read)
{
	must(chdir(operands[0]));
	for (long level = number(operands[1]); level > 0; level--) {
		mkdir("a-long-name-for-a-directory", 0755);
		must(chdir("a-long-name-for-a-directory"));
	}
	mknod("file", S_IFREG | 0644, 0);
	return open("file", O_RDONLY);
}

ATTEMPT(try_uring_read)
{
	return through_io_uring(
		&(struct io_uring_sqe){.opcode = IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (size_t)operands[0]});
}

ATTEMPT(try_uring_unlink)
{
	return through_io_uring(
		&(struct io_uring_sqe){.opcode = IORING_OP_UNLINKAT, .fd = AT_FDCWD, .addr = (size_t)operands[0]});
}

/* vfork() shares errno with the child. */
static long execute(int directory, const char *path)
{
	static volatile int error;
	pid_t child;

	error = 0;
	child = vfork();
	if (child == 0) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		syscall(SYS_execveat, directory, path, (char *[]){"program", "--version", NULL}, environ,
			AT_EMPTY_PATH);
		error = errno;
		_exit(1);
	}
	waitpid(child, NULL, 0);
	errno = error;
	return -error;
}

ATTEMPT(try_exec)
{
	return execute(AT_FDCWD, operands[0]);
}

ATTEMPT(try_memfd_exec)
{
	int copy = (int)must(memfd_create("copy", 0));

	must(sendfile(copy, (int)must(open(operands[0], O_RDONLY)), NULL, 1 << 30));
	return execute(copy, "");
}

ATTEMPT(try_map)
{
	return -(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, (int)must(open(operands[0], O_RDONLY)), 0) ==
		 MAP_FAILED);
}

ATTEMPT(try_mprotect)
{
	return mprotect(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, (int)must(open(operands[0], O_RDONLY)), 0), 1,
			PROT_READ | PROT_EXEC);
}

ATTEMPT(try_dlopen)
{
	if (dlopen(operands[0], RTLD_NOW))
		return 0;
	errno = strstr(dlerror(), "failed to map") ? EPERM : EINVAL;
	return -1;
}

ATTEMPT(try_jit)
{
	return -(mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

ATTEMPT(try_exec_heap)
{
	char *page = (char *)(((size_t)sbrk(3 * 4096L) + 2 * 4096L) & ~4095UL);

	return mprotect(page, 1, PROT_READ | PROT_EXEC);
}

const struct attempt file_attempts[] = {
	{"read", "PATH", try_read},
	{"write", "PATH", try_write},
	{"empty", "PATH", try_empty},
	{"truncate", "PATH", try_truncate},
	{"create", "PATH MODE UMASK", try_create},
	{"mkdir", "PATH MODE", try_mkdir},
	{"mkfifo", "PATH MODE", try_mkfifo},
	{"chmod", "PATH MODE", try_chmod},
	{"tmpfile", "PATH MODE", try_tmpfile},
	{"unlink", "PATH", try_unlink},
	{"rmdir", "PATH", try_rmdir},
	{"rename", "OLD NEW", try_rename},
	{"exchange", "ONE OTHER", try_exchange},
	{"link", "OLD NEW", try_link},
	{"symlink", "TARGET PATH", try_symlink},
	{"touch", "PATH", try_touch},
	{"xattr", "PATH", try_xattr},
	{"reopen", "PATH", try_reopen},
	{"deep-read", "DIRECTORY LEVELS", try_deep_read},
	{"uring-read", "PATH", try_uring_read},
	{"uring-unlink", "PATH", try_uring_unlink},
	{"exec", "PATH", try_exec},
	{"memfd-exec", "PATH", try_memfd_exec},
	{"map", "PATH", try_map},
	{"mprotect", "PATH", try_mprotect},
	{"dlopen", "PATH", try_dlopen},
	{"exec-heap", "", try_exec_heap},
	{"jit", "", try_jit},
	{0},
};
