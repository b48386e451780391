/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files, read and written whole. When a system call fails, errno is left as it set it. A function that takes a
 * descriptor doesn't close it, and names no path in its error.
 */
#pragma once

#include <dirent.h>
#include <sys/file.h>
#include <sys/types.h>

#include "util/text.h"

/* Harmless on -1. Leaves errno as it was. */
void close_descriptor(const int *descriptor);
#define CLOSED __attribute__((cleanup(close_descriptor), unused))
void close_descriptors_from(int first);

/* The result ends with a NUL that `size`, which may be NULL, doesn't count. Past `limit`, it fails with EFBIG. */
char *read_descriptor(int descriptor, size_t limit, size_t *size);
/* The same, but only of a regular file (else EINVAL), so that a FIFO can't hang the caller. */
char *read_file(const char *path, size_t limit, size_t *size);
bool write_all(int descriptor, const void *bytes, size_t size);
/*
 * Readers see the old content or the new, never a part. It reaches the disk before the rename. A failure leaves the
 * old.
 */
bool replace_file(const char *path, const void *bytes, size_t size, mode_t mode);

/* Doesn't follow a last symlink. If false, errno says why; it sets no error. */
bool exists(const char *path);
char *directory_of(const char *path);
/* Whether a path is a tree's root or beneath it; if so, returns the rest, "" or "/...". */
const char *path_beneath(const char *path, const char *tree);
/* The names in a directory, in order, without those that begin with a dot. Empty if it can't be read. */
strings list_directory(const char *path);
/* The same, one at a time and in no order. A name lasts until the next call. Both are harmless on NULL. */
const char *next_name(DIR *directory);
void close_directory(DIR *const *directory);
#define OPEN_DIRECTORY __attribute__((cleanup(close_directory)))
/* Removes a directory and the files directly in it. It reports no failure. */
void remove_directory(const char *path);

/* How many bytes a new file could have there: 0 if there are no inodes, and -1 if it can't be told. */
long long room_in(const char *directory);

/* Fails unless the path exists, and only root can change what it leads to. */
bool check_trusted(const char *path);
/* By an ACL and not ownership, or the user could rewrite it. Without ACLs, only root reads it. */
void let_user_read(int file, uint32_t uid);
/* Makes a directory and its parents if need be, and checks that it is trusted. */
bool make_trusted_directory(const char *path, mode_t mode);

/* These take flock()'s LOCK_SH or LOCK_EX, and milliseconds to wait. After those they fail with ERROR_TIMED_OUT. */
bool lock_descriptor(int descriptor, int operation, int64_t timeout);
/* Makes the file if need be. Returns a descriptor, which holds the lock until the caller closes it. */
int lock_file(const char *path, int operation, int64_t timeout);
