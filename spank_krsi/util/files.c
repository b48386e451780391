/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "util/clock.h"

#define MAX_SYMLINKS 40

void close_descriptor(const int *descriptor)
{
	int error = errno;

	if (*descriptor >= 0)
		close(*descriptor);
	errno = error;
}

void close_descriptors_from(int first)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
#endif
	for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor >= first; descriptor--)
		close((int)descriptor);
}

char *read_descriptor(int descriptor, size_t limit, size_t *size)
{
	size_t used = 0, capacity = 4096;
	char *bytes = allocate(capacity);

	for (ssize_t got; (got = read(descriptor, bytes + used, capacity - used));) {
		if (got < 0 && errno != EINTR)
			return fail_null("%m");
		used += got > 0 ? (size_t)got : 0;
		if (used > limit) {
			errno = EFBIG;
			return fail_null("it is larger than the limit of %zu bytes", limit);
		}
		if (used == capacity) {
			bytes = list_grow(bytes, capacity, 1);
			capacity *= 2;
		}
	}
	bytes[used] = 0;
	if (size)
		*size = used;
	return bytes;
}

char *read_file(const char *path, size_t limit, size_t *size)
{
	CLOSED int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;
	char *bytes;

	if (file < 0 || fstat(file, &status) < 0)
		return fail_null("%s: %m", path);
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return fail_null("%s: it is not a regular file", path);
	}
	bytes = read_descriptor(file, limit, size);
	return bytes ? bytes : fail_null("%s: %s", path, last_error());
}

bool write_all(int descriptor, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(descriptor, (const char *)bytes + done, size - done);

		if (wrote < 0 && errno != EINTR)
			return fail_to_write("%m");
		done += wrote > 0 ? (size_t)wrote : 0;
	}
	return true;
}

bool replace_file(const char *path, const void *bytes, size_t size, mode_t mode)
{
	char *draft = format("%s/.draft.XXXXXX", directory_of(path));
	CLOSED int file = mkostemp(draft, O_CLOEXEC);

	if (file >= 0 && write_all(file, bytes, size) && fchmod(file, mode) == 0 && fsync(file) == 0 &&
	    rename(draft, path) == 0)
		return true;
	set_error_code(code_of_errno(), "can't write %s: %m", path);
	if (file >= 0)
		unlink(draft);
	return false;
}

bool exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

char *directory_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? copy_text(path, slash == path ? 1 : (size_t)(slash - path)) : format(".");
}

const char *path_beneath(const char *path, const char *tree)
{
	const char *rest = same(tree, "/") && !same(path, "/") ? path : after_prefix(path, tree);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

void close_directory(DIR *const *directory)
{
	if (*directory)
		closedir(*directory);
}

const char *next_name(DIR *directory)
{
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			return entry->d_name;
	return NULL;
}

strings list_directory(const char *path)
{
	OPEN_DIRECTORY DIR *directory = opendir(path);
	strings names = {0};

	for (const char *name; (name = next_name(directory));)
		APPEND(names, copy_text(name, strlen(name)));
	sort_strings(names);
	return names;
}

void remove_directory(const char *path)
{
	OPEN_DIRECTORY DIR *directory = opendir(path);

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		unlinkat(dirfd(directory), entry->d_name, 0);
	rmdir(path);
}

long long room_in(const char *directory)
{
	struct statvfs status;

	if (statvfs(directory, &status) < 0 || !status.f_blocks)
		return -1;
	return status.f_files && !status.f_ffree ? 0 : (long long)(status.f_bfree * status.f_frsize);
}

static bool check_owner(const char *path, const struct stat *status, bool on_the_way)
{
	if (status->st_uid)
		return fail("%s belongs to uid %u, who could change it; run: chown -h root %s", path, status->st_uid,
			    path);
	/* In a sticky directory, nobody else can replace what root owns. */
	if (S_ISLNK(status->st_mode) || !(status->st_mode & 022) ||
	    (on_the_way && S_ISDIR(status->st_mode) && (status->st_mode & S_ISVTX)))
		return true;
	return fail("%s can be changed by users other than root; run: chmod go-w %s", path, path);
}

/* Follows symlinks by hand, since the directories that hold them matter as much as their targets. */
bool check_trusted(const char *path)
{
	char target[PATH_MAX];
	const char *reached = "";
	int links = 0;

	if (*path != '/' && getcwd(target, sizeof(target)))
		path = format("%s/%s", target, path);
	while (*(path += strspn(path, "/"))) {
		const char *next = format("%s/%.*s", reached, (int)strcspn(path, "/"), path);
		struct stat status;
		ssize_t length;

		path += strcspn(path, "/");
		if (lstat(next, &status) < 0)
			return fail("%s: %m", next);
		if (!check_owner(next, &status, path[strspn(path, "/")]))
			return false;
		if (!S_ISLNK(status.st_mode)) {
			reached = next;
			continue;
		}
		length = readlink(next, target, sizeof(target));
		if (length <= 0 || ++links > MAX_SYMLINKS)
			return fail("%s: can't follow this symlink", next);
		path = format("%.*s%s", (int)length, target, path);
		if (target[0] == '/')
			reached = "";
	}
	return true;
}

bool make_trusted_directory(const char *path, mode_t mode)
{
	for (const char *slash = strchr(path + 1, '/'); slash && !exists(path); slash = strchr(slash + 1, '/')) {
		const char *parent = copy_text(path, (size_t)(slash - path));

		if (mkdir(parent, 0755) == 0)
			chmod(parent, 0755);
	}
	if (mkdir(path, mode) == 0)
		chmod(path, mode);
	else if (errno != EEXIST)
		return fail_to_write("can't make %s: %m", path);
	return check_trusted(path);
}

int lock_file(const char *path, int operation, int64_t timeout)
{
	int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (file < 0) {
		set_error_code(code_of_errno(), "can't lock %s: %m", path);
		return -1;
	}
	if (lock_descriptor(file, operation, timeout) || fail_within("%s", path))
		return file;
	close_descriptor(&file);
	return -1;
}

bool lock_descriptor(int descriptor, int operation, int64_t timeout)
{
	int64_t deadline = deadline_within(timeout);

	while (flock(descriptor, operation | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return fail("can't lock it: %m");
		if (!poll_again(deadline))
			return fail_as(ERROR_TIMED_OUT,
				       "another process has held its lock too long; lslocks shows which");
	}
	return true;
}

void let_user_read(int file, uint32_t uid)
{
#define ENTRY(tag, permissions, id) {htole16(tag), htole16(permissions), htole32(id)}
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = {{htole32(POSIX_ACL_XATTR_VERSION)},
		 {ENTRY(ACL_USER_OBJ, ACL_READ | ACL_WRITE, ~0U), ENTRY(ACL_USER, ACL_READ, uid),
		  ENTRY(ACL_GROUP_OBJ, 0, ~0U), ENTRY(ACL_MASK, ACL_READ, ~0U), ENTRY(ACL_OTHER, 0, ~0U)}};

	if (uid && uid != UINT32_MAX)
		fsetxattr(file, "system.posix_acl_access", &acl, sizeof(acl), 0);
}
