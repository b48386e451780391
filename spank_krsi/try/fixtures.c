/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making what a probe needs, seeing whether it changed anything, and clearing up. */
#include <ftw.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "try/try.h"

#define MAX_OPEN_DIRECTORIES 32

ATTEMPT(make_directories)
{
	for (char *slash = strchr(operands[0] + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		mkdir(operands[0], 0755);
		*slash = '/';
	}
	return unless(EEXIST, mkdir(operands[0], 0755));
}

static long fill(int file, const char *text)
{
	return file < 0 || write(file, text, strlen(text)) < 0 ? -1 : close(file);
}

ATTEMPT(make_file)
{
	return fill(open(operands[0], O_WRONLY | O_CREAT | O_EXCL, 0644), "text");
}

ATTEMPT(make_script)
{
	return fill(open(operands[0], O_WRONLY | O_CREAT | O_EXCL, 0755), "#!/bin/sh\n");
}

/* A copy of this program, with a word after it. */
ATTEMPT(make_program)
{
	int original = must(open("/proc/self/exe", O_RDONLY)),
	    copy = must(open(operands[0], O_WRONLY | O_CREAT | O_EXCL, 0755));

	while (must(sendfile(copy, original, NULL, 1 << 30)))
		continue;
	return fill(copy, operands[1]);
}

/* To a group that we are in, but not our own, so that running the file changes our group. */
ATTEMPT(make_setgid)
{
	int count = must(getgroups(0, NULL));
	gid_t groups[count + 1];

	must(getgroups(count, groups));
	for (int i = 0; i < count; i++)
		if (groups[i] != getegid() && chown(operands[0], (uid_t)-1, groups[i]) == 0)
			return chmod(operands[0], 02755);
	return failure(EPERM);
}

ATTEMPT(make_absent)
{
	return unless(ENOENT, remove(operands[0]));
}

static uint64_t fingerprint;

/* Times are left out, since file servers change them when they please. */
static int add_to_fingerprint(const char *path, const struct stat *status, int type, struct FTW *position)
{
	struct statx more = {0};
	uint64_t hash;

	(void)type, (void)position;
	statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &more);
	hash = status->st_mode + (more.stx_attributes << 16) + ((uint64_t)llistxattr(path, NULL, 0) << 32) +
	       (S_ISREG(status->st_mode) ? (uint64_t)status->st_size << 48 : 0);
	for (; *path; path++)
		hash = (hash ^ (unsigned char)*path) * 0x100000001b3ULL;
	fingerprint += hash;
	return 0;
}

static uint64_t fingerprint_of(const char *tree)
{
	must(nftw(tree, add_to_fingerprint, MAX_OPEN_DIRECTORIES, FTW_PHYS));
	return fingerprint;
}

ATTEMPT(remember)
{
	*memory = fingerprint_of(operands[0]);
	return 0;
}

ATTEMPT(check_unchanged)
{
	return *memory == fingerprint_of(operands[0]) ? 0 : failure(ESTALE);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type;
	return position->level ? unless(ENOENT, remove(path)) < 0 : 0;
}

ATTEMPT(clear)
{
	return -!!nftw(operands[0], remove_entry, MAX_OPEN_DIRECTORIES, FTW_PHYS | FTW_DEPTH);
}

const struct attempt fixture_attempts[] = {
	{"directories", "PATH", make_directories},
	{"file", "PATH", make_file},
	{"script", "PATH", make_script},
	{"program", "PATH WORD", make_program},
	{"setgid", "PATH", make_setgid},
	{"absent", "PATH", make_absent},
	{"remember", "DIRECTORY", remember},
	{"unchanged", "DIRECTORY", check_unchanged},
	{"clear", "DIRECTORY", clear},
	{0},
};
