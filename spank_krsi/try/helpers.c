/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <linux/io_uring.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "try/try.h"

int must(long result)
{
	if (result < 0) {
		dprintf(STDOUT_FILENO, "setup failed: %s\n", strerrorname_np(errno));
		_exit(2);
	}
	return (int)result;
}

long failure(int error)
{
	errno = error;
	return -1;
}

long unless(int error, long result)
{
	return result < 0 && errno == error ? 0 : result;
}

long linger(void)
{
	if (must(fork()))
		return 0;
	for (int stream = 0; stream <= STDERR_FILENO; stream++)
		close(stream);
	_exit((int)sleep(600));
}

bool is_own(const char *operand)
{
	return strncmp(operand, "own", strlen("own")) == 0;
}

long number(const char *text)
{
	return strtol(text, NULL, strncmp(text, "0x", 2) == 0 ? 16 : 10);
}

mode_t octal(const char *text)
{
	return (mode_t)strtol(text, NULL, 8);
}

char *joined(const char *directory, const char *name)
{
	char *path;

	must(asprintf(&path, "%s/%s", directory, name));
	return path;
}

/* IOSQE_ASYNC hands it to a kernel worker thread. */
long through_io_uring(const struct io_uring_sqe *request)
{
	struct io_uring_params layout = {0};
	int ring = must(syscall(SYS_io_uring_setup, 1, &layout)), result;
	char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry =
		mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);

	must(-(queues == MAP_FAILED || entry == MAP_FAILED));
	*entry = *request;
	entry->flags = IOSQE_ASYNC;
	*(unsigned *)(queues + layout.sq_off.tail) = 1;
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	result = ((struct io_uring_cqe *)(queues + layout.cq_off.cqes))->res;
	return result < 0 ? failure(-result) : result;
}

#ifdef __x86_64__
static sigjmp_buf unsupported;

static void give_up(int signal)
{
	siglongjmp(unsupported, signal); /* NOLINT(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */
}

long syscall_32(int call, uint32_t first, uint32_t second, uint32_t third)
{
	int result;

	/* A kernel without IA32 emulation faults the instruction. */
	signal(SIGSEGV, give_up);
	if (sigsetjmp(unsupported, 1))
		return failure(ENOSYS);
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(call), "b"(first), "c"(second), "d"(third)
			 : "memory", "r8", "r9", "r10", "r11");
	return result < 0 ? failure(-result) : result;
}
#else
long syscall_32(int call, uint32_t first, uint32_t second, uint32_t third)
{
	(void)call, (void)first, (void)second, (void)third;
	return failure(ENOSYS);
}
#endif
