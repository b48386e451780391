/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/links.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files.h"

#define MAX_SYMLINKS 40

static void go_up(struct walk *walk)
{
	const char *slash = strrchr(walk->reached, '/');

	walk->reached = copy_text(walk->reached, slash ? (size_t)(slash - walk->reached) : 0);
}

/* What root may not see on a server that squashes it, the job's user may. */
static bool stat_link(const char *path, const struct job_facts *job, struct stat *status, char *target, ssize_t *length)
{
	bool found = lstat(path, status) == 0, as_user = !found && errno == EACCES && job && seteuid(job->uid) == 0;

	found = found || (as_user && lstat(path, status) == 0);
	*length = found && S_ISLNK(status->st_mode) ? readlink(path, target, PATH_MAX) : 0;
	if (as_user && seteuid(0) < 0)
		abort();
	return found;
}

/* Anyone can leave a file in /tmp under any name. The kernel doesn't follow such links either. */
static bool is_planted(const char *path, const struct stat *status, uid_t user)
{
	struct stat directory;

	return user && status->st_uid && status->st_uid != user && stat(directory_of(path), &directory) == 0 &&
	       (directory.st_mode & S_ISVTX) && (directory.st_mode & S_IWOTH) && directory.st_uid != status->st_uid;
}

void walk_advance(struct walk *walk, const mounts *avoided, const struct job_facts *job)
{
	char target[PATH_MAX];

	for (int links = 0; *(walk->rest += strspn(walk->rest, "/"));) {
		size_t length = strcspn(walk->rest, "/");
		const char *next = format("%s/%.*s", walk->reached, (int)length, walk->rest);
		struct stat status;
		ssize_t target_length;

		if (length <= 2 && strspn(walk->rest, ".") == length) {
			if (length == 2)
				go_up(walk);
			walk->rest += length;
			continue;
		}
		if (avoided && (walk->waits_for = mount_holding(*avoided, next)) && mount_may_hang(walk->waits_for))
			return;
		walk->waits_for = NULL;
		/* /proc/self is another process for us than for the job. */
		if (after_prefix(next, "/proc/") || !stat_link(next, job, &status, target, &target_length))
			return;
		if (target_length <= 0) {
			walk->reached = next;
			walk->rest += length;
			continue;
		}
		if (!walk->passed_users_link)
			APPEND(walk->links, next);
		walk->met_users_link = walk->distrusts_users && status.st_uid != 0;
		if (walk->met_users_link || ++links > MAX_SYMLINKS || is_planted(next, &status, walk->user))
			return;
		walk->passed_users_link |= status.st_uid != 0;
		if (!walk->distrusts_users)
			APPEND(walk->passed, walk_result(walk));
		walk->rest = format("%.*s%s", (int)target_length, target, walk->rest + length);
		if (target[0] == '/')
			walk->reached = "";
	}
}

const char *walk_result(const struct walk *walk)
{
	strings names = words(format("%s/%s", walk->reached, walk->rest), "/"), kept = {0};

	FOR_EACH(name, names) {
		if (same(*name, ".."))
			kept.count -= kept.count > 0;
		else if (!same(*name, "."))
			APPEND(kept, *name);
	}
	return format("/%s", join(kept, "/"));
}

strings walk_names(const struct walk *walk)
{
	const char *real = walk_result(walk);
	strings names = {0};

	/* People link a history or a unit to /dev/null to be rid of it. */
	if (!(walk->passed_users_link && same(real, "/dev/null")))
		APPEND(names, real);
	FOR_EACH(name, walk->passed)
		add_once(&names, *name);
	return names;
}

static unsigned char type_of(const char *path, unsigned char listed)
{
	struct stat status;

	return listed == DT_UNKNOWN && lstat(path, &status) == 0 ? IFTODT(status.st_mode) : listed;
}

static void follow_found(const char *path, uid_t user, strings *directories, strings *names)
{
	struct walk walk = {"", path, .user = user};
	struct stat target;
	strings found;

	walk_advance(&walk, NULL, NULL);
	/* Such as the interpreter of a virtual environment, which is no secret and which the job may need. */
	if (!*walk.rest && stat(walk_result(&walk), &target) == 0 && !target.st_uid && (target.st_mode & S_IROTH))
		return;
	found = walk_names(&walk);
	FOR_EACH(name, found)
		if (!same(*name, path))
			APPEND(*names, *name);
	if (!*walk.rest && type_of(walk.reached, DT_UNKNOWN) == DT_DIR)
		add_once(directories, walk.reached);
}

/* The nearest first, so that a deep cache can't hide them. */
bool scan_links(const char *directory, uid_t user, size_t *links_found, strings *names)
{
	strings directories = {0};
	size_t entries = 0;
	struct stat status;

	if (stat(directory, &status) == 0 && !is_planted(directory, &status, user))
		APPEND(directories, directory);
	for (size_t i = 0; i < directories.count; i++) {
		OPEN_DIRECTORY DIR *listing = opendir(directories.items[i]);

		for (const struct dirent *entry; listing && (entry = readdir(listing));) {
			const char *path = format("%s/%s", directories.items[i], entry->d_name);
			unsigned char type;

			if (same(entry->d_name, ".") || same(entry->d_name, ".."))
				continue;
			type = type_of(path, entry->d_type);
			if (++entries > MAX_ENTRIES_SCANNED || (type == DT_LNK && ++*links_found > MAX_LINKS_FOUND))
				return false;
			if (type == DT_DIR)
				add_once(&directories, path);
			else if (type == DT_LNK)
				follow_found(path, user, &directories, names);
		}
	}
	return true;
}
