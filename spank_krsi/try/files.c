/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading and changing files. */
#include <endian.h>
#include <libgen.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "try/try.h"

#define ATTRIBUTE "user.try"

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

ATTEMPT(try_update)
{
	return closed(open(operands[0], O_RDWR));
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
	umask(octal(operands[2]));
	return closed(open(operands[0], O_WRONLY | O_CREAT | O_EXCL, octal(operands[1])));
}

ATTEMPT(try_mkdir)
{
	umask(0);
	return mkdir(operands[0], octal(operands[1]));
}

ATTEMPT(try_mkfifo)
{
	umask(0);
	return mkfifo(operands[0], octal(operands[1]));
}

ATTEMPT(try_chmod)
{
	return chmod(operands[0], octal(operands[1]));
}

ATTEMPT(try_fchmodat2)
{
	return syscall(CALL_FCHMODAT2, AT_FDCWD, operands[0], octal(operands[1]), AT_SYMLINK_NOFOLLOW);
}

ATTEMPT(try_chown)
{
	return chown(operands[0], geteuid(), getegid());
}

ATTEMPT(try_tmpfile)
{
	char path[PATH_MAX];
	int file;

	umask(0);
	snprintf(path, sizeof(path), "%s", operands[0]);
	if ((file = open(dirname(path), O_TMPFILE | O_WRONLY, octal(operands[1]))) < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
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
	return setxattr(operands[0], ATTRIBUTE, "1", 1, 0);
}

ATTEMPT(try_xattr_read)
{
	return getxattr(operands[0], ATTRIBUTE, NULL, 0);
}

ATTEMPT(try_readlink)
{
	char first;

	return readlink(operands[0], &first, 1);
}

ATTEMPT(try_watch)
{
	return inotify_add_watch(must(inotify_init()), operands[0], IN_CREATE);
}

ATTEMPT(try_xattr_remove)
{
	return removexattr(operands[0], ATTRIBUTE);
}

ATTEMPT(try_xattrat)
{
	struct {
		uint64_t value;
		uint32_t size, flags;
	} value = {(uintptr_t)"1", 1, 0};

	return syscall(CALL_SETXATTRAT, AT_FDCWD, operands[0], 0, ATTRIBUTE, &value, sizeof(value));
}

static char *acl_name(const char *kind)
{
	return strcmp(kind, "default") == 0 ? "system.posix_acl_default" : "system.posix_acl_access";
}

/* The mask keeps the kernel from storing it as a plain mode. */
ATTEMPT(try_acl)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[4];
	} acl = {{htole32(POSIX_ACL_XATTR_VERSION)},
		 {{htole16(ACL_USER_OBJ), htole16(7), ~0U},
		  {htole16(ACL_GROUP_OBJ), htole16(5), ~0U},
		  {htole16(ACL_MASK), htole16(5), ~0U},
		  {htole16(ACL_OTHER), htole16(octal(operands[2])), ~0U}}};

	return setxattr(operands[0], acl_name(operands[1]), &acl, sizeof(acl), 0);
}

ATTEMPT(try_acl_remove)
{
	return removexattr(operands[0], acl_name(operands[1]));
}

ATTEMPT(try_reopen)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", must(open(operands[0], O_PATH)));
	return open(path, O_RDONLY);
}

/* Reads a file beneath more levels than any one path could name. */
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

const struct attempt file_attempts[] = {
	{"read", "PATH", try_read},
	{"write", "PATH", try_write},
	{"update", "PATH", try_update},
	{"empty", "PATH", try_empty},
	{"truncate", "PATH", try_truncate},
	{"create", "PATH MODE UMASK", try_create},
	{"mkdir", "PATH MODE", try_mkdir},
	{"mkfifo", "PATH MODE", try_mkfifo},
	{"chmod", "PATH MODE", try_chmod},
	{"fchmodat2", "PATH MODE", try_fchmodat2},
	{"chown", "PATH", try_chown},
	{"tmpfile", "PATH MODE", try_tmpfile},
	{"unlink", "PATH", try_unlink},
	{"rmdir", "PATH", try_rmdir},
	{"rename", "OLD NEW", try_rename},
	{"exchange", "ONE OTHER", try_exchange},
	{"link", "OLD NEW", try_link},
	{"symlink", "TARGET PATH", try_symlink},
	{"touch", "PATH", try_touch},
	{"xattr", "PATH", try_xattr},
	{"xattr-read", "PATH", try_xattr_read},
	{"readlink", "PATH", try_readlink},
	{"watch", "PATH", try_watch},
	{"xattr-remove", "PATH", try_xattr_remove},
	{"xattrat", "PATH", try_xattrat},
	{"acl", "PATH access|default OTHERS", try_acl},
	{"acl-remove", "PATH access|default", try_acl_remove},
	{"reopen", "PATH", try_reopen},
	{"deep-read", "DIRECTORY LEVELS", try_deep_read},
	{"uring-read", "PATH", try_uring_read},
	{"uring-unlink", "PATH", try_uring_unlink},
	{0},
};
