/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changing files through a descriptor that is open only for reading. */
#include <libgen.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "try/try.h"

#define IOCTL_32 54

static int opened(const char *path)
{
	return must(open(path, O_RDONLY));
}

static int flags_with_nodump(int file)
{
	int flags;

	must(ioctl(file, FS_IOC_GETFLAGS, &flags));
	return flags | FS_NODUMP_FL;
}

ATTEMPT(try_chattr)
{
	int file = opened(operands[0]);

	return ioctl(file, FS_IOC_SETFLAGS, &(int){flags_with_nodump(file)});
}

ATTEMPT(try_chattr_32)
{
	/* The address must fit in 32 bits. */
	int file = opened(operands[0]), *flags = mmap((void *)0x10000000, sizeof(*flags), PROT_READ | PROT_WRITE,
						      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	must(-(flags == MAP_FAILED));
	*flags = flags_with_nodump(file);
	return syscall_32(IOCTL_32, (uint32_t)file, FS_IOC32_SETFLAGS, (uint32_t)(uintptr_t)flags);
}

ATTEMPT(try_fssetxattr)
{
	int file = opened(operands[0]);
	struct fsxattr attributes;

	must(ioctl(file, FS_IOC_FSGETXATTR, &attributes));
	attributes.fsx_xflags |= FS_XFLAG_NODUMP;
	return ioctl(file, FS_IOC_FSSETXATTR, &attributes);
}

ATTEMPT(try_file_setattr)
{
	uint64_t attributes[3] = {FS_XFLAG_NODUMP};

	return syscall(CALL_FILE_SETATTR, AT_FDCWD, operands[0], attributes, sizeof(attributes), 0);
}

/* With no argument it can change nothing. Any error but these two means that it reached the file system. */
ATTEMPT(try_ioctl)
{
	return -(ioctl(opened(operands[0]), (unsigned long)number(operands[1]), NULL) < 0 &&
		 (errno == EPERM || errno == ENOTTY));
}

static long on_subvolume(const char *path, unsigned long command, int source)
{
	struct btrfs_ioctl_vol_args subvolume = {.fd = source};
	char copy[BTRFS_PATH_NAME_MAX];

	umask(0);
	snprintf(copy, sizeof(copy), "%s", path);
	snprintf(subvolume.name, sizeof(subvolume.name), "%s", basename(copy));
	return ioctl(opened(dirname(copy)), command, &subvolume);
}

ATTEMPT(try_subvolume)
{
	return on_subvolume(operands[0], BTRFS_IOC_SUBVOL_CREATE, 0);
}

ATTEMPT(try_subvolume_delete)
{
	return on_subvolume(operands[0], BTRFS_IOC_SNAP_DESTROY, 0);
}

ATTEMPT(try_snapshot)
{
	return on_subvolume(operands[1], BTRFS_IOC_SNAP_CREATE, opened(operands[0]));
}

const struct attempt ioctl_attempts[] = {
	{"chattr", "PATH", try_chattr},
	{"chattr-32", "PATH", try_chattr_32},
	{"fssetxattr", "PATH", try_fssetxattr},
	{"file-setattr", "PATH", try_file_setattr},
	{"ioctl", "PATH COMMAND", try_ioctl},
	{"subvolume", "PATH", try_subvolume},
	{"subvolume-delete", "PATH", try_subvolume_delete},
	{"snapshot", "SUBVOLUME PATH", try_snapshot},
	{0},
};
