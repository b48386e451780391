/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compile/mounts.h"

#include <stdlib.h>

#include "util/files.h"

#define MAX_MOUNTINFO (64 << 20)

static const char *unescape(const char *field)
{
	char *text = allocate(strlen(field) + 1);

	for (char *end = text; *field; end++) {
		bool escaped = *field == '\\' && strspn(field + 1, "01234567") >= 3;

		*end = (char)(escaped ? strtol(copy_text(field + 1, 3), NULL, 8) : *field);
		field += escaped ? 4 : 1;
	}
	return text;
}

mounts mounts_parse(const char *text)
{
	strings lines = words(text, "\n");
	mounts table = {0};

	FOR_EACH(line, lines) {
		strings fields = words(*line, " ");
		const char *rest = strstr(*line, " - ");

		if (fields.count > 4 && rest)
			APPEND(table, {fields.items[2], unescape(fields.items[3]), unescape(fields.items[4]),
				       split(rest + 3, ' ').items[0], false});
	}
	FOR_EACH(mount, table)
		for (struct mount *other = table.items; other < mount; other++)
			if (same(mount->device, other->device))
				mount->is_repeated = other->is_repeated = true;
	return table;
}

mounts mounts_read(void)
{
	const char *text = read_file("/proc/self/mountinfo", MAX_MOUNTINFO, NULL);

	return mounts_parse(text ? text : "");
}

const struct mount *mount_holding(mounts table, const char *path)
{
	const struct mount *best = NULL;

	FOR_EACH(mount, table)
		if (path_beneath(path, mount->point) && (!best || strlen(mount->point) >= strlen(best->point)))
			best = mount;
	return best;
}

bool mount_may_hang(const struct mount *mount)
{
	static const char *const local[] = {"ext2",	"ext3",	     "ext4",   "xfs",	 "btrfs", "zfs",
					    "tmpfs",	"devtmpfs",  "ramfs",  "proc",	 "sysfs", "devpts",
					    "squashfs", "hugetlbfs", "mqueue", "cgroup2"};

	/* If the root were dead, we would not be running. */
	return mount && !same(mount->point, "/") &&
	       !contains((strings){(const char **)local, COUNT_OF(local)}, mount->type);
}

static const char *beneath(const char *directory, const char *rest)
{
	return same(directory, "/") && *rest ? rest : format("%s%s", directory, rest);
}

/* `inner` is the tree's path inside the file system of `own`. */
static void add_other_mounts(mounts table, const struct mount *own, const char *inner, strings *names)
{
	FOR_EACH(mount, table) {
		const char *rest, *alias;

		if (mount == own || !same(mount->device, own->device))
			continue;
		rest = path_beneath(mount->root, inner) ? "" : path_beneath(inner, mount->root);
		alias = rest ? beneath(mount->point, rest) : NULL;
		/* If another mount covers it, that name is some other file's. */
		if (alias && mount_holding(table, alias) == mount)
			APPEND(*names, alias);
	}
}

void add_aliases(mounts table, const char *path, strings *names)
{
	const struct mount *own = NULL;

	FOR_EACH(mount, table) {
		if (!mount->is_repeated)
			continue;
		own = own ? own : mount_holding(table, path);
		if (mount == own)
			add_other_mounts(table, mount, beneath(mount->root, path_beneath(path, mount->point)), names);
		else if (path_beneath(mount->point, path) && mount_holding(table, mount->point) == mount)
			add_other_mounts(table, mount, mount->root, names);
	}
}
