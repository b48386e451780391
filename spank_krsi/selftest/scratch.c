/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "selftest/scratch.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <net/if.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "compile/mounts.h"
#include "compile/paths.h"
#include "selftest/probes.h"
#include "util/digest.h"
#include "util/files.h"
#include "util/subprocess.h"

#define PRIVATE_SCRATCH PRIVATE_MOUNT "/selftest"
#define SETUP_TIMEOUT (60LL * SECOND)
#define READY '\n'

/* For an owner and a group that nobody gains anything by having. */
static unsigned unassigned_id(void)
{
	unsigned id = 65533;

	while (id > 1 && (getpwuid(id) || getgrgid(id)))
		id--;
	return id;
}

/* Copies of krsi-try, which does nothing when it is privileged. */
static bool make_privileged_programs(const char *directory)
{
	const struct vfs_cap_data capabilities = {htole32(VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE),
						  {{htole32(1U << CAP_LEASE), 0}}};
	const char *setuid = format("%s/setuid", directory), *capable = format("%s/capable", directory);
	size_t size;
	const char *program = read_file(TRY_PROGRAM, MAX_PROGRAM_SIZE, &size);

	if (!program)
		return fail("%s; install the package for compute nodes", last_error());
	if (mkdir(directory, 0755) < 0 || !replace_file(setuid, program, size, 0755) ||
	    !replace_file(capable, program, size, 0755) || chown(setuid, unassigned_id(), 0) < 0 ||
	    chmod(setuid, 04755) < 0)
		return fail("can't write in %s: %m", directory);
	/* If the kernel can't store it, the probe says that it could not be tried. */
	setxattr(capable, "security.capability", &capabilities, XATTR_CAPS_SZ_2, 0);
	return true;
}

static bool hold_namespaces(const void *argument)
{
	const struct job_facts *user = argument;
	struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};

	umask(022);
	if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC) < 0 ||
	    ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &loopback) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
	    mount("selftest", PRIVATE_MOUNT, "tmpfs", MS_NODEV, "mode=755,size=64m") < 0 ||
	    mkdir(ROOTS_FILES, 0755) < 0 || mkdir(PRIVATE_SCRATCH, 0700) < 0 ||
	    chown(PRIVATE_SCRATCH, user->uid, user->gid) < 0)
		return fail("can't make namespaces for the probes: %m");
	if (!make_privileged_programs(ROOTS_FILES "/" DENIED_WORD) ||
	    !make_privileged_programs(ROOTS_FILES "/" ALLOWED_WORD))
		return false;
	dprintf(STDOUT_FILENO, "%c", READY);
	pause_for(SETUP_TIMEOUT);
	return true;
}

/* Another process makes them, since the sweep and the sender of records must stay in the node's. */
static bool make_namespaces(struct worker_context *context)
{
	strings kinds = words("net ipc mnt", " ");
	struct subprocess holder;
	const char *problem = NULL;
	char first = 0;

	subprocess_start(&holder, hold_namespaces, &context->user);
	if (holder.pid < 0 || read(holder.pipe, &first, 1) != 1 || first != READY) {
		subprocess_finish(&holder, deadline_in(SETUP_TIMEOUT));
		return fail("%.1s%s", &first, last_error());
	}
	FOR_EACH(kind, kinds) {
		APPEND(context->namespaces, open(format("/proc/%d/ns/%s", holder.pid, *kind), O_RDONLY | O_CLOEXEC));
		if (context->namespaces.items[context->namespaces.count - 1] < 0)
			problem = format("can't keep the probes' %s namespace: %m", *kind);
	}
	subprocess_finish(&holder, deadline_in(0));
	return !problem || fail("%s", problem);
}

bool scratch_make_private(struct scratch *scratch, const struct job_facts *user)
{
	uint64_t gid;

	*scratch = (struct scratch){{.user = *user, .directory = PRIVATE_SCRATCH, .descriptor = -1},
				    .file_system = "tmpfs"};
	FOR_EACH(group, user->groups)
		if (parse_number(*group, UINT32_MAX, &gid))
			APPEND(scratch->context.groups, (gid_t)gid);
	/* The setgid probe needs a second group. */
	if (scratch->context.groups.count < 2)
		APPEND(scratch->context.groups, unassigned_id());
	return make_namespaces(&scratch->context);
}

/* A file server that squashes root lets in only the user. NULL is root. */
static void use_files_as(const struct worker_context *context)
{
	int error = errno;

	setgroups(context ? context->groups.count : 0, context ? context->groups.items : NULL);
	setfsgid(context ? context->user.gid : 0);
	setfsuid(context ? context->user.uid : 0);
	errno = error;
}

static bool is_empty(int directory)
{
	DIR *listing = fdopendir(openat(directory, ".", O_DIRECTORY | O_CLOEXEC));
	int entries = 0;

	for (struct dirent *entry; listing && (entry = readdir(listing));)
		entries += !same(entry->d_name, ".") && !same(entry->d_name, "..");
	return listing && closedir(listing) == 0 && !entries;
}

/* Whoever else can write in the folder might have swapped our new directory for another. */
static bool claim_directory(struct scratch *scratch, uid_t maker)
{
	struct worker_context *context = &scratch->context;
	int directory = openat(scratch->parent, basename(context->directory), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	context->descriptor = directory;
	if (directory < 0 || fstat(directory, &status) < 0 || status.st_uid != maker || !is_empty(directory))
		return false;
	/* What it inherited would decide the modes of the probes' files. */
	fremovexattr(directory, "system.posix_acl_default");
	fremovexattr(directory, "system.posix_acl_access");
	return fchmod(directory, 0700) == 0 && is_empty(directory) &&
	       (maker || fchown(directory, context->user.uid, context->user.gid) == 0);
}

static bool make_directory(struct scratch *scratch, const char *folder)
{
	const struct worker_context *context = &scratch->context;
	const char *name = basename(context->directory), *user = context->user.user;
	uid_t maker = context->user.uid;
	int error;

	if ((scratch->parent = open(format("%s/.", folder), O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return fail("%s can't enter %s: %m; name a user who can, with --user", user, folder);
	if (mkdirat(scratch->parent, name, 0700) < 0) {
		error = errno;
		maker = 0;
		use_files_as(NULL);
		if (mkdirat(scratch->parent, name, 0700) < 0)
			return fail(
				"neither %s nor root can make a directory in %s (%s); name a user who can, with --user",
				user, scratch->folder, strerrorname_np(error));
	}
	if (claim_directory(scratch, maker))
		return true;
	unlinkat(scratch->parent, name, AT_REMOVEDIR);
	return fail("a new directory in %s was not %s's alone; name a user who can own one there, with --user",
		    scratch->folder, user);
}

bool scratch_make_in(struct scratch *scratch, const struct scratch *private, const char *folder)
{
	const char *real = follow_symlinks(
		*folder == '/' ? folder : format("%s/%s", getcwd(allocate(PATH_MAX), PATH_MAX), folder));
	const struct mount *mount;
	bool is_made;

	*scratch = (struct scratch){private->context, .folder = folder};
	scratch->context.namespaces.count--; /* jobs usually have the node's own mounts */
	scratch->context.directory = format("%s/.krsi-selftest-%016" PRIx64, same(real, "/") ? "" : real, random_id());
	use_files_as(&scratch->context);
	is_made = make_directory(scratch, real);
	use_files_as(NULL);
	mount = mount_holding(mounts_read(), real);
	scratch->file_system = mount ? mount->type : "unknown";
	return is_made;
}

/* As the user, so that no symlink of theirs can lead root elsewhere. */
bool scratch_remove(const struct scratch *scratch)
{
	const char *path = scratch->context.directory;
	STOPPED struct worker worker = {0};
	bool is_removed;

	if (!worker_start(&worker, &scratch->context, NULL, false))
		return fail_within("can't remove %s", path);
	worker_ask(&worker, "clear .");
	use_files_as(&scratch->context);
	is_removed = unlinkat(scratch->parent, basename(path), AT_REMOVEDIR) == 0;
	use_files_as(NULL);
	return is_removed || unlinkat(scratch->parent, basename(path), AT_REMOVEDIR) == 0 ||
	       fail("can't remove %s: %m", path);
}
