/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mounting, and reaching files through mounts of our own, each in a new user and mount namespace. */
#include <linux/mount.h>
#include <sched.h>
#include <sys/stat.h>

#include "try/try.h"

/* What the file attempts mount over, in the working directory. */
#define POINT "mount-point"

static void write_to(const char *path, const char *pattern, unsigned id)
{
	must(dprintf(must(open(path, O_WRONLY)), pattern, id));
}

static void enter_namespaces(void)
{
	must(unshare(CLONE_NEWUSER | CLONE_NEWNS));
}

/* A file system of our own needs an owner. */
static void enter_as_root(void)
{
	unsigned uid = geteuid(), gid = getegid();

	enter_namespaces();
	write_to("/proc/self/setgroups", "deny", 0);
	write_to("/proc/self/uid_map", "0 %u 1", uid);
	write_to("/proc/self/gid_map", "0 %u 1", gid);
}

static long mount_on(const char *point, const char *source, const char *type, unsigned long flags, const char *options)
{
	return syscall(SYS_mount, source, point, type, flags, options);
}

ATTEMPT(try_mount)
{
	enter_namespaces();
	return mount_on("/tmp", "none", "tmpfs", 0, NULL);
}

ATTEMPT(try_fsmount)
{
	int context;

	enter_namespaces();
	context = must(syscall(SYS_fsopen, "tmpfs", 0));
	if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return syscall(SYS_fsmount, context, 0, 0);
}

/* A mount that we inherited is locked in place. */
ATTEMPT(try_move_mount)
{
	enter_namespaces();
	return unless(EINVAL, syscall(SYS_move_mount, AT_FDCWD, "/proc", AT_FDCWD, "/tmp", 0));
}

ATTEMPT(try_open_tree)
{
	enter_namespaces();
	return syscall(SYS_open_tree, AT_FDCWD, ".", OPEN_TREE_CLONE | AT_RECURSIVE);
}

ATTEMPT(try_open_tree_attr)
{
	enter_namespaces();
	return syscall(CALL_OPEN_TREE_ATTR, AT_FDCWD, ".", OPEN_TREE_CLONE | AT_RECURSIVE, NULL, 0);
}

ATTEMPT(try_mount_setattr)
{
	struct mount_attr attributes = {.attr_set = MOUNT_ATTR_NODEV};

	enter_namespaces();
	return syscall(SYS_mount_setattr, AT_FDCWD, "/", 0, &attributes, sizeof(attributes));
}

ATTEMPT(try_fspick)
{
	enter_namespaces();
	return syscall(SYS_fspick, AT_FDCWD, "/", 0);
}

static long open_bound(char **operands, int flags)
{
	mkdir(POINT, 0755);
	enter_namespaces();
	must(mount_on(POINT, operands[0], NULL, MS_BIND, NULL));
	return open(joined(POINT, operands[1]), flags, 0644);
}

ATTEMPT(try_bind_read)
{
	return open_bound(operands, O_RDONLY);
}

ATTEMPT(try_bind_write)
{
	return open_bound(operands, O_WRONLY | O_CREAT);
}

ATTEMPT(try_tree_read)
{
	enter_namespaces();
	return openat(must(syscall(SYS_open_tree, AT_FDCWD, operands[0], OPEN_TREE_CLONE)), operands[1], O_RDONLY);
}

/* Mounting would load the module, and a probe must leave nothing behind. */
static void prepare_overlay(void)
{
	static char known[1 << 14];

	must(read(must(open("/proc/filesystems", O_RDONLY)), known, sizeof(known) - 1));
	must(strstr(known, "\toverlay\n") ? 0 : failure(ENODEV));
	mkdir(POINT, 0755);
	enter_as_root();
}

ATTEMPT(try_overlay_read)
{
	char *options;

	prepare_overlay();
	must(asprintf(&options, "lowerdir=%s:" POINT, operands[0]));
	must(mount_on(POINT, "none", "overlay", 0, options));
	return open(joined(POINT, operands[1]), O_RDONLY);
}

ATTEMPT(try_overlay_write)
{
	char *options;

	prepare_overlay();
	must(asprintf(&options, "lowerdir=" POINT ",upperdir=%s,workdir=%s,userxattr", operands[0], operands[1]));
	return mount_on(POINT, "none", "overlay", 0, options) < 0 ? -1 : mkdir(POINT "/new", 0755);
}

const struct attempt mount_attempts[] = {
	{"mount", "", try_mount},
	{"fsmount", "", try_fsmount},
	{"move-mount", "", try_move_mount},
	{"open-tree", "", try_open_tree},
	{"open-tree-attr", "", try_open_tree_attr},
	{"mount-setattr", "", try_mount_setattr},
	{"fspick", "", try_fspick},
	{"bind-read", "DIRECTORY NAME", try_bind_read},
	{"bind-write", "DIRECTORY NAME", try_bind_write},
	{"tree-read", "DIRECTORY NAME", try_tree_read},
	{"overlay-read", "LOWER NAME", try_overlay_read},
	{"overlay-write", "UPPER WORK", try_overlay_write},
	{0},
};
