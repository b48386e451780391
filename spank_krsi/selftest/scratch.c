#include "selftest/scratch.h"

#include <endian.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <net/if.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "policy/mounts.h"
#include "policy/paths.h"
#include "selftest/probes.h"
#include "util/digest.h"
#include "util/errand.h"
#include "util/files.h"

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
static bool make_namespaces(struct workplace *workplace)
{
	strings kinds = words("net ipc mnt", " ");
	struct errand holder;
	const char *problem = NULL;
	char first = 0;

	errand_start(&holder, hold_namespaces, &workplace->user);
	if (holder.pid < 0 || read(holder.pipe, &first, 1) != 1 || first != READY) {
		errand_finish(&holder, deadline_in(SETUP_TIMEOUT));
		return fail("%.1s%s", &first, last_error());
	}
	FOR_EACH(kind, kinds) {
		APPEND(workplace->namespaces, open(format("/proc/%d/ns/%s", holder.pid, *kind), O_RDONLY | O_CLOEXEC));
		if (workplace->namespaces.items[workplace->namespaces.count - 1] < 0)
			problem = format("can't keep the probes' %s namespace: %m", *kind);
	}
	errand_finish(&holder, deadline_in(0));
	return !problem || fail("%s", problem);
}

bool scratch_make_private(struct scratch *scratch, const struct job_facts *user)
{
	uint64_t gid;

	*scratch = (struct scratch){{.user = *user, .directory = PRIVATE_SCRATCH}, .file_system = "tmpfs"};
	FOR_EACH(group, user->groups)
		if (parse_number(*group, UINT32_MAX, &gid))
			APPEND(scratch->workplace.groups, (gid_t)gid);
	/* The setgid probe needs a second group. */
	if (scratch->workplace.groups.count < 2)
		APPEND(scratch->workplace.groups, unassigned_id());
	return make_namespaces(&scratch->workplace);
}

/* For a folder that only root can write. Whoever else can might swap the new directory for another. */
static bool make_as_root(const char *path, const struct job_facts *user)
{
	CLOSED int directory = mkdir(path, 0700) < 0 ? -1 : open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (directory < 0)
		return false;
	if (fstat(directory, &status) == 0 && !status.st_uid &&
	    !list_directory(format("/proc/self/fd/%d", directory)).count &&
	    fchown(directory, user->uid, user->gid) == 0)
		return true;
	rmdir(path);
	return false;
}

bool scratch_make_in(struct scratch *scratch, const struct scratch *private, const char *folder)
{
	const char *name = format(".krsi-selftest-%016" PRIx64, random_id()), *answer;
	struct workplace *workplace = &scratch->workplace;
	STOPPED struct worker worker = {0};
	const struct mount *mount;

	*scratch = (struct scratch){private->workplace, .folder = folder};
	workplace->namespaces.count--; /* jobs usually have the node's own mounts */
	workplace->directory = follow_symlinks(
		*folder == '/' ? folder : format("%s/%s", getcwd(allocate(PATH_MAX), PATH_MAX), folder));
	if (!worker_start(&worker, workplace, NULL, false))
		return false;
	mount = mount_holding(mounts_read(), workplace->directory);
	scratch->file_system = mount ? mount->type : "unknown";
	workplace->directory = format("%s/%s", same(workplace->directory, "/") ? "" : workplace->directory, name);
	answer = worker_ask(&worker, format("mkdir %s 700", name));
	return same(answer, "ok") || make_as_root(workplace->directory, &workplace->user) ||
	       fail("neither %s nor root can make a directory in %s (%s); name a user who can, with --user",
		    workplace->user.user, folder, answer);
}

/* As the user, so that no symlink of theirs can lead root elsewhere. */
bool scratch_remove(const struct scratch *scratch)
{
	const char *path = scratch->workplace.directory;
	STOPPED struct worker worker = {0};

	if (!worker_start(&worker, &scratch->workplace, NULL, false))
		return fail_within("can't remove %s", path);
	worker_ask(&worker, "clear .");
	return same(worker_ask(&worker, format("rmdir ../%s", basename(path))), "ok") || rmdir(path) == 0 ||
	       fail("can't remove %s: %m", path);
}
